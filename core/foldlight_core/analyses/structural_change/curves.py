"""How far each series has moved from its start."""

from dataclasses import dataclass

import numpy as np

from foldlight_core.analyses.structural_change.saturation import saturated
from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.data.splits import evenly
from foldlight_core.numerics.clustering.distances import Distance, Space, as_weights
from foldlight_core.numerics.transition import MIN_CONDITIONS, Transition, find_transitions

_ROUNDING = 1e-9
_LEAST_INTENSITY_STEP = 0.1
_BEYOND_SCATTER = 3


@dataclass(frozen=True)
class Course:
    """The rows of each series, which lie in order of their condition."""

    series: dict[str, slice]
    at: Floats
    downward: bool
    """Whether a series starts at its highest condition."""

    def distances(self, vectors: Floats, distance: Distance) -> Floats:
        """Each row's distance from the start of its series."""
        step = -1 if self.downward else 1
        curve = np.concatenate(
            [
                Space.of(vectors[rows][::step], distance).from_first()[::step]
                for rows in self.series.values()
            ]
        )
        # Spectra that differ only in scale have the same weights, but for rounding.
        return np.where(curve < _ROUNDING, 0, curve) if distance == "wasserstein" else curve

    def saturated(self, vectors: Floats) -> Mask:
        """The points that are saturated in any series, since all series must keep the same ones."""
        return np.asarray(np.any([saturated(vectors[rows]) for rows in self.series.values()], 0))

    def has_moved(self, vectors: Floats, curve: Floats, name: str) -> bool:
        """Whether a series ends further from its start than neighbouring spectra scatter.

        `curve` holds the Wasserstein distances. A series too short to tell counts as moved.
        """
        run = vectors[self.series[name]]
        if len(run) < MIN_CONDITIONS:
            return True
        points = Space.of(run, "wasserstein").points
        steps = [np.abs(points[row + 1] - points[row]).sum() for row in evenly(len(run) - 1, 100)]
        return bool(curve[self.last(name)] > _BEYOND_SCATTER * np.median(steps))

    def weight_shares(self, vectors: Floats, widths: list[int]) -> Floats:
        """(series, techniques): the mean share of the weight that each technique carries."""
        starts = np.cumsum([0, *widths[:-1]])
        means = [as_weights(vectors[rows]).mean(axis=0) for rows in self.series.values()]
        return np.add.reduceat(np.array(means), starts, axis=1)

    def transitions(self, curve: Floats, min_height: float) -> list[list[Transition]]:
        return [
            find_transitions(self.at[rows], curve[rows], min_height)
            for rows in self.series.values()
        ]

    def intensity_step(self, vectors: Floats, name: str) -> float | None:
        """Where a series' summed signal steps by a tenth or more, which weights do not show."""
        rows = self.series[name]
        totals = np.abs(vectors[rows]).sum(axis=1)
        least, span = _LEAST_INTENSITY_STEP * totals.max(), np.ptp(totals)
        found = find_transitions(self.at[rows], totals, least / span) if span > least else []
        return found[0].midpoint if found else None

    def last(self, name: str) -> int:
        """The row at which a series ends."""
        rows = self.series[name]
        return int(rows.start if self.downward else rows.stop - 1)

    def normalized(self, curve: Floats, reference: str) -> Floats:
        """As a share of the reference's last value; NaN if that is zero."""
        return np.asarray(curve / (curve[self.last(reference)] or np.nan))
