"""The forecasters that can be asked for by name."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from swarmfit.errors import InputError
from swarmfit.forecast.auto import AutoForecaster
from swarmfit.forecast.base import Forecaster
from swarmfit.forecast.grey import GreyForecaster
from swarmfit.forecast.grey_bp import GreyBPForecaster
from swarmfit.forecast.grey_equations import DRIVEN, TITLES
from swarmfit.forecast.lag import LagForecaster
from swarmfit.forecast.naive import NaiveForecaster
from swarmfit.registry import registry


@dataclass(frozen=True)
class ForecasterChoice:
    """A forecaster for ``swarmfit forecast --model``, registered in ``swarmfit_forecasters``.

    Parameters
    ----------
    title
        The model's name in reports.
    kind
        A subclass of `Forecaster`. Every parameter of its constructor needs a default.
    settings
        Fixed arguments for that constructor.
    takes_drivers
        Whether the model can use drivers.
    unused
        The constructor's parameters that have no effect with these `settings`. The command refuses
        their options.

    Examples
    --------
    >>> drift = sf.ForecasterChoice("Drift", sf.NaiveForecaster, {"kind": "drift"}, False)
    >>> drift.options
    {'season'}
    """

    title: str
    kind: type[Forecaster]
    settings: Mapping[str, Any] = field(default_factory=dict)
    takes_drivers: bool = True
    unused: tuple[str, ...] = ()

    @property
    def options(self) -> set[str]:
        """The names of the parameters that a user may set."""
        return {*self.kind().get_params(deep=False)}.difference(self.settings, self.unused)

    def make(self, name: str, seed: int, given: Mapping[str, Any]) -> Forecaster:
        """Create the forecaster.

        Parameters
        ----------
        name
            Its registered name, for error messages.
        seed
            Its ``random_state``, if it has that parameter.
        given
            The user's values for any of `options`.

        Returns
        -------
        Forecaster
            A new forecaster, not yet fitted.
        """
        for option in given.keys() - self.options:
            choices = registry().entries["forecaster"].items()
            takers = [other for other, entry in choices if option in entry.load().options]
            advice = f", or give --model one of: {', '.join(takers)}" if takers else ""
            flag = option.replace("_", "-")
            raise InputError(f"The {name} model has no --{flag}. Leave it out{advice}.")
        seeding = {"random_state": seed} if "random_state" in self.options else {}
        return self.kind(**{**self.settings, **seeding, **given})


AUTO = ForecasterChoice("Combined forecast", AutoForecaster)
LAG = ForecasterChoice("Lag network", LagForecaster)
GM11, DGM, VERHULST, GM1N, GMC = (
    ForecasterChoice(TITLES[kind], GreyForecaster, {"kind": kind}, kind in DRIVEN)
    for kind in ("gm11", "dgm", "verhulst", "gm1n", "gmc")
)
GREY_BP = ForecasterChoice("Grey BP", GreyBPForecaster, {"form": "input"}, unused=("lags",))
GREY_RESIDUAL = ForecasterChoice("Corrected GM(1,1)", GreyBPForecaster, {"form": "residual"}, False)
GNNM = ForecasterChoice("GNNM(1,N)", GreyBPForecaster, {"form": "gnnm"}, unused=("lags",))
NAIVE = ForecasterChoice("Naive forecast", NaiveForecaster, {"kind": "seasonal"}, False)
