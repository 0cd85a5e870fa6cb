"""Limits from held-out spectra, which a few outliers among them cannot set."""

from statistics import NormalDist

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.numerics.robust import MAD_TO_SD

FEWEST_SPECTRA = 10
"""The spread of fewer is uncertain by over a quarter, and a 99 % limit by far more."""
ROUNDING = 1e-10

_DRIFT = 0.15
"""Spread added to the logarithms: noise is more even within one study than between studies."""
_OUTLIERS = 4
_MOST_RAISED = 2.0


def distance_limit(held_out: Floats, share: float, ceiling: float = np.inf) -> float:
    """What `share` of squared distances stay below, by the median and MAD of their logarithms.

    It stops at `ceiling`, and is raised where too many spectra for outliers lie past it.
    """
    logs = np.log(np.maximum(held_out, ROUNDING))
    robust = np.exp(_normal_quantile(logs, share, _DRIFT))
    return float(np.clip(_tail(held_out, share), min(robust, ceiling), _MOST_RAISED * robust))


def chi_squared_limit(held_out: Floats, share: float) -> float:
    """The same for a multiple of χ², whose cube root is normal (Wilson and Hilferty, 1931).

    Its logarithm has a long lower tail, which would pass for spread and loosen the limit.
    """
    roots = np.cbrt(np.maximum(held_out, ROUNDING))
    robust = _normal_quantile(roots, share, float(np.median(roots)) * _DRIFT / 3) ** 3
    return float(np.clip(_tail(held_out, share), robust, _MOST_RAISED * robust))


def deviation_limit(held_out: Floats, share: float) -> float:
    """What `share` of deviations to either side of zero stay within."""
    sizes = np.abs(held_out)
    robust = NormalDist().inv_cdf((1 + share) / 2) * MAD_TO_SD * np.median(sizes) + ROUNDING
    return float(np.clip(_tail(sizes, share), robust, _MOST_RAISED * robust))


def allowing_for(n_groups: int, share: float) -> float:
    """The share to aim at, where a limit's centre and spread are themselves estimates.

    It turns the normal quantile into that of Student's prediction interval.
    """
    from scipy.special import stdtrit

    n = max(n_groups, FEWEST_SPECTRA)
    return NormalDist().cdf(stdtrit(n - 1, share) * np.sqrt(1 + 1 / n))


def _normal_quantile(values: Floats, share: float, drift: float) -> float:
    middle = np.median(values)
    spread = np.hypot(MAD_TO_SD * np.median(np.abs(values - middle)), drift)
    return float(middle + NormalDist().inv_cdf(share) * spread)


def _tail(held_out: Floats, share: float) -> float:
    above = max(_OUTLIERS, int((1 - share) * len(held_out)))
    return float(np.sort(held_out)[max(len(held_out) - 1 - above, 0)])
