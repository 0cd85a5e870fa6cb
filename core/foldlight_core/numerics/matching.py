"""Spectra compared by the cosine of their first derivatives, the usual hit quality index."""

from collections.abc import Sequence

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.threads import row_blocks
from foldlight_core.numerics.signal.savgol import savgol_filter
from foldlight_core.numerics.signal.spacing import unit_interval

RIVALS = 4
"""How many runners-up a best match must stand clear of."""

_LEAST_WINDOW = 5
_WINDOW_SHARE = 0.025
"""Of the axis: about one Raman or infrared band, so that resolution and noise matter little."""
_POINTS_A_WINDOW = 6
"""So smooth a derivative holds no more than this, which makes a search several times faster."""
_BASELINE_DEGREE = 4
_POINTS_A_DEGREE = 10
_ROUNDING = 1e-10
_LEAST_LEAD = 0.2
"""Of the lead that an entry itself has over a rival. Midway between the two there is none."""
_INDEPENDENT_FEATURES = 2 / _WINDOW_SHARE
"""The filter leaves about two independent values in each window."""
_SINGLE_ROUNDING = 1e-6
_BLOCK_VALUES = 1 << 18
_BLOCK_SCORES = 1 << 22

Singles = NDArray[np.float32]


def derivative_window(n_points: int) -> int:
    """In points."""
    return max(int(_WINDOW_SHARE * n_points) | 1, _LEAST_WINDOW)


def fingerprints(values: Floats, x: Floats, stretches: Sequence[slice]) -> Floats:
    """(spectra, points) to (spectra, features): what is compared of each, at unit length.

    That is its Savitzky-Golay first derivative, less whatever a polynomial baseline explains in
    each stretch of the axis. A spectrum with nothing left, or with a missing reading, gives zeros.
    """
    window = derivative_window(len(x))
    stride = max(window // _POINTS_A_WINDOW, 1)
    parts = [
        (own, _baseline_slopes(x[own][::stride])) for own in stretches if len(x[own]) >= window
    ]

    def block(spectra: Floats) -> Floats:
        slopes = []
        for own, basis in parts:
            slope = savgol_filter(spectra[:, own], x[own], window, 2, 1)[:, ::stride].copy()
            slopes.append(slope - slope @ basis @ basis.T)
        found = np.hstack([spectra[:, :0], *slopes])
        lengths = np.linalg.norm(found, axis=1)
        rounding = _ROUNDING * np.linalg.norm(spectra, axis=1) * len(x) / np.ptp(x)
        sound = np.isfinite(lengths) & (lengths > rounding)
        return np.where(sound[:, None], found / lengths[:, None], 0)

    with np.errstate(all="ignore"):
        blocks = row_blocks(len(values), _BLOCK_VALUES // len(x) + 1)
        return np.concatenate([block(values[rows]) for rows in blocks])


def _baseline_slopes(x: Floats) -> Floats:
    """(points, degree): an orthonormal basis. A short stretch can spare only a low degree."""
    degree = min(_BASELINE_DEGREE, len(x) // _POINTS_A_DEGREE + 1)
    polynomials = legendre.legvander(unit_interval(x), degree - 1)
    return np.asarray(np.linalg.qr(polynomials).Q)


def best_matches(queries: Floats, library: Singles, labels: Ints, most: int) -> tuple[Ints, Floats]:
    """Each query's best entry under each of its best labels, and their cosines; best first.

    `queries` is (queries, features) and `library` is (entries, features), sorted by `labels`, which
    run from 0. Both answers are (queries, `most`), or narrower where there are fewer labels.
    """
    starts = np.searchsorted(labels, np.arange(labels[-1] + 2)).tolist()
    entries = np.empty((len(queries), min(most, len(starts) - 1)), np.int64)
    scores = np.zeros(entries.shape)
    for rows in row_blocks(len(queries), _BLOCK_SCORES // len(library) + 1):
        cosines = queries[rows].astype(np.float32) @ library.T
        for place in range(entries.shape[1]):
            best = entries[rows, place] = cosines.argmax(axis=1)
            # Again in double precision, so that a score does not depend on its batch or machine.
            scores[rows, place] = np.vecdot(queries[rows], library[best]).clip(-1, 1)
            for row, label in zip(cosines, labels[best].tolist(), strict=True):
                row[starts[label] : starts[label + 1]] = -np.inf
    order = np.argsort(-scores, axis=1, kind="stable")
    return np.take_along_axis(entries, order, 1), np.take_along_axis(scores, order, 1)


def close_rivals(library: Singles, entries: Ints, scores: Floats) -> Mask:
    """Of `best_matches`' answers, the runners-up that fit about as well: (queries, `RIVALS`).

    A relative that the library lacks resembles several entries about equally, however high its
    scores are. A lead must also be twice what the query's unexplained part could give by chance.
    """
    best, rivals = scores[:, :1], slice(1, 1 + RIVALS)
    leads = best - scores[:, rivals]
    gaps = np.linalg.norm(library[entries[:, rivals]] - library[entries[:, :1]], axis=2)
    own_leads = best * gaps**2 / 2
    chance = gaps * np.sqrt((1 - best**2) / _INDEPENDENT_FEATURES)
    return np.asarray(leads <= np.maximum(_LEAST_LEAD * own_leads, 2 * chance) + _SINGLE_ROUNDING)
