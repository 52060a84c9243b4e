import json
from pathlib import Path

import pytest


@pytest.mark.usefixtures("no_report")
def test_the_demo_fits_well_and_its_printed_command_repeats_it(run):
    result = run("demo")
    metrics = Path("swarmfit-demo/metrics.json")
    record = json.loads(metrics.read_text())
    assert record["test"]["r2"] > 0.999
    assert record["data"]["train_rows"] + record["data"]["test_rows"] == 2000

    assert "--force" in run("demo --out swarmfit-demo").err
    command = result.out.split("  swarmfit ")[1].splitlines()[0]
    assert json.loads(run(f"{command} --json").out)["test"] == record["test"]
