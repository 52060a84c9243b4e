"""Filling gaps, and finding values that a slip or a closed day left far from their neighbours."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from swarmfit.compiled.arrays import Vector

FEWEST_FOR_SPIKES = 30
SPIKE_STEPS = 6  # Median steps between neighbours; about six standard deviations of noise.
NEIGHBOURS = 2


def filled(values: Vector, season: int) -> Vector:
    """A single gap lies between its neighbours, a longer one between the neighbouring seasons."""
    is_gap = np.isnan(values)
    if not is_gap.any() or is_gap.all():
        return np.nan_to_num(values)
    known = np.flatnonzero(~is_gap)
    result = np.interp(np.arange(len(values)), known, values[known])
    is_long = is_gap & (np.r_[is_gap[1:], False] | np.r_[False, is_gap[:-1]])
    for phase in np.unique(np.flatnonzero(is_long) % season) if season > 1 else ():
        if not is_gap[phase::season].all():
            across = filled(values[phase::season], 1)
            result[phase::season] = np.where(is_long[phase::season], across, result[phase::season])
    return result


def find_spikes(values: Vector, season: int) -> NDArray[np.bool_]:
    """Values far from their neighbours, and from their place in the neighbouring seasons.

    A last value may start a new level, so it counts only in a series that has had spikes before.
    """
    if len(values) < max(FEWEST_FOR_SPIKES, 3 * season):
        return np.zeros(len(values), bool)
    is_spike = _stands_out(values, 1)
    if season > 1:
        is_spike &= _stands_out(values, season)
    if is_spike[:-NEIGHBOURS].sum() < 2:
        is_spike[-NEIGHBOURS:] = False
    return is_spike


def without_spikes(values: Vector, season: int) -> Vector:
    return filled(np.where(find_spikes(values, season), np.nan, values), season)


def _stands_out(values: Vector, lag: int) -> NDArray[np.bool_]:
    if values.min() > 0 and _spread_grows(values):
        values = np.log(values)
    usual = np.median(np.abs(values[lag:] - values[:-lag]))
    reach = NEIGHBOURS * lag
    padded = np.r_[values[lag : lag + reach], values, values[-lag - reach : -lag]]
    middle = np.median(sliding_window_view(padded, 2 * reach + 1)[:, ::lag], axis=1)
    # In a series of mostly equal values, the others are what there is to forecast.
    return (np.abs(values - middle) > SPIKE_STEPS * usual) & (usual > 0)


def _spread_grows(values: Vector) -> bool:
    early, late = (np.median(half) for half in np.array_split(values, 2))
    return bool(late > 1.5 * early)
