import pytest

from swarmfit import testing


@pytest.mark.parametrize(("kind", "name"), testing.registered("swarmfit"))
def test_contract(kind, name):
    testing.check(kind, name)


def test_a_plugin_that_is_not_installed_does_not_pass_for_want_of_names():
    with pytest.raises(testing.ContractError, match="swarmfit-absent registers nothing"):
        testing.registered("swarmfit-absent")
