"""Matches transitions across wells, so that each well's Tm1 is the same event."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.melt.detection import SIGNIFICANCE
from foldlight_core.melt.peaks import SMOOTHING, Peaks
from foldlight_core.melt.readings import row_maxima

MAX_TRANSITIONS = 3

COMMON = 0.25
"""The share of melting wells that must show a transition for it to be one of the plate's."""
_PREFERENCE = 4.0
"""A peak where the plate has one is preferred to a peak elsewhere up to this many times larger."""


@dataclass(frozen=True)
class Pattern:
    """The transitions that a plate's wells share, by rising temperature."""

    centres: Floats
    shares: Floats
    """The area of each, relative to the largest in its well."""
    main: int = 0
    usual: int = 0
    """How many of them a typical well shows."""

    @classmethod
    def of(cls, peaks: Peaks) -> Self:
        """From each well's transitions, largest first."""
        peaks = peaks[np.flatnonzero(peaks.found[:, 0])]
        counts, shares = np.minimum(peaks.found.sum(axis=1), MAX_TRANSITIONS), _shares(peaks)
        if not len(counts):
            return cls(np.full(1, np.nan), np.ones(1))
        usual, count = np.quantile(counts, [0.5, 1 - COMMON], method="higher").tolist()
        positions = peaks.position[counts >= count, :count]
        sizes = np.take_along_axis(shares[counts >= count], positions.argsort(axis=1), axis=1)
        pattern = cls(np.median(np.sort(positions), axis=0), np.median(sizes, axis=0), 0, count)
        index = pattern.match(peaks)
        main = np.argmax([shares[index == k + 1].sum() for k in range(count)])
        return replace(pattern, main=int(main), usual=usual)

    def match(self, peaks: Peaks) -> Floats:
        """Each peak's number in the pattern, from 1, as (curves, peaks); NaN if it has none.

        A well's large peaks are all matched, in their order of temperature, however far a buffer
        has moved them. Where that leaves a choice, nearness and a like size decide. Only a well
        with fewer transitions than usual can lack the main one.
        """
        order = np.argsort(peaks.position, axis=1)
        position, share = (
            np.take_along_axis(a, order, 1) for a in (peaks.position, _shares(peaks))
        )
        distance = np.nan_to_num((position[:, :, None] - self.centres) / (SMOOTHING / 2))
        closeness = 1 + (_PREFERENCE - 1) / (1 + distance**2)
        scores = np.minimum(share[:, :, None], self.shares) * closeness
        needed = np.minimum((share > 1 / _PREFERENCE).sum(axis=1), len(self.centres))
        sparse = peaks.found.sum(axis=1) < self.usual
        best, index = np.zeros(len(order)), np.full(order.shape, np.nan)
        for count in range(1, len(self.centres) + 1):
            for own in combinations(range(peaks.found.sum(axis=1).max()), count):
                for slots in combinations(range(len(self.centres)), count):
                    score = scores[:, own, slots].sum(axis=1)
                    allowed = (count >= needed) & (sparse | (self.main in slots))
                    rows = np.flatnonzero(allowed & (score > best))
                    best[rows], index[rows] = score[rows], np.nan
                    index[rows[:, None], order[rows][:, own]] = np.add(slots, 1)
        return index

    def arrange(self, peaks: Peaks, most: int) -> tuple[Peaks, Floats]:
        """Up to `most` peaks a curve and their numbers: the plate's main one, then by size.

        A shoulder that noise could have parted from its peak counts only if the plate shares it.
        """
        sure = (peaks.separation > SIGNIFICANCE) | (_shares(peaks) == 1)
        index = self.match(peaks if len(self.centres) > 1 else peaks.only(sure))
        peaks = peaks.only(np.isfinite(index) | sure)
        tier = (index != self.main + 1).astype(float) + np.isnan(index) + ~peaks.found
        order = np.argsort(tier, axis=1, kind="stable")[:, :most]
        return peaks.sorted(tier, most), np.take_along_axis(index, order, axis=1)


def _shares(peaks: Peaks) -> Floats:
    """Each peak's weight, relative to the greatest of its curve."""
    weight = peaks.weight
    return np.asarray(weight / row_maxima(weight))
