import pytest

from swarmfit import testing

# Bounds checks compile their kernels again. `tox -e py311-bounds -- tests/testing` has them on.
UNCHECKED_INDICES = "nsga3", "moead", "smsemoa", "mopso", "mogwo"


@pytest.mark.parametrize(("kind", "name"), testing.registered("swarmfit"))
def test_contract(kind, name, monkeypatch):
    if kind == "optimizer" and name in UNCHECKED_INDICES:
        monkeypatch.setattr("swarmfit.testing.optimizers.with_bounds_checks", lambda step: step)
    testing.check(kind, name)


def test_a_plugin_that_is_not_installed_does_not_pass_for_want_of_names():
    with pytest.raises(testing.ContractError, match="swarmfit-absent registers nothing"):
        testing.registered("swarmfit-absent")
