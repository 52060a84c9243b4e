"""`swarmfit export`."""

from pathlib import Path
from typing import Annotated

import typer

from swarmfit.cli.options import Force, Json
from swarmfit.cli.printing import status
from swarmfit.files import check_destinations, json_text, model_file, result_file


def export(
    model: Annotated[
        Path,
        typer.Argument(
            metavar="MODEL",
            help="A saved BP network or ELM, or the folder that swarmfit fit wrote.",
        ),
    ],
    out: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help="The file to write. Its extension chooses the form: .py for NumPy, .m for MATLAB "
            "or Octave, .xlsx for a workbook of formulas, or .json for the weights.",
        ),
    ],
    force: Force = False,
    as_json: Json = False,
) -> None:
    """Export a model as code, a workbook or JSON."""
    source = model_file(model)
    check_destinations([out], [source], force=force)
    with status("Exporting"):
        from swarmfit.archive import load
        from swarmfit.export import file_content
        from swarmfit.export.description import describe
        from swarmfit.files import replacing
        from swarmfit.tables import listed

        network = describe(load(source))
        content = file_content(network, out)
        with result_file(out, force=force), replacing(out) as temporary:
            temporary.write_bytes(content)
    inputs = [column.name for column in network.inputs]
    if as_json:
        record = {"model": network.summary, "inputs": inputs, "targets": network.targets}
        print(json_text({"file": str(out)} | record))
    else:
        print(f"Saved {out}: {network.summary}")
        print(f"Inputs, in order: {listed(inputs)}")
