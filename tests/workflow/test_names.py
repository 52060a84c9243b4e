import re
from pathlib import Path

from swarmfit import workflow


def test_the_names_that_load_late_are_those_that_type_checkers_see():
    stub = Path(workflow.__file__).with_suffix(".pyi").read_text()
    assert sorted(re.findall(r" as (\w+)", stub)) == workflow.__all__
    assert all(hasattr(workflow, name) for name in workflow.__all__)
