"""Wavelet shrinkage."""

import numpy as np
import pywt

from foldlight_core.base.arrays import Floats
from foldlight_core.numerics.robust import MAD_TO_SD


def shrink(values: Floats, wavelet: str, level: int, mode: str, rule: str) -> None:
    """Threshold each row's details, in place. The finest details tell its noise."""
    n_points = values.shape[1]
    level = min(level, pywt.dwt_max_level(n_points, wavelet))
    smooth, *details = pywt.wavedec(values, wavelet, mode="symmetric", level=level)
    noise = MAD_TO_SD * np.median(np.abs(details[-1]), axis=1, keepdims=True)
    for detail in details:
        limit = _bayes(detail, noise) if rule == "bayes" else noise * np.sqrt(2 * np.log(n_points))
        if mode == "soft":
            detail -= np.clip(detail, -limit, limit)
        else:
            detail[np.abs(detail) < limit] = 0
    values[:] = pywt.waverec([smooth, *details], wavelet, mode="symmetric")[:, :n_points]


def _bayes(detail: Floats, noise: Floats) -> Floats:
    """BayesShrink: the noise's variance over the signal's spread. Pure noise goes entirely."""
    signal = np.sqrt(np.maximum(np.mean(detail**2, axis=1, keepdims=True) - noise**2, 0))
    limit: Floats = np.divide(noise**2, signal, out=np.full(noise.shape, np.inf), where=signal > 0)
    return limit
