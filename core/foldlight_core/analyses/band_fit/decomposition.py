"""Fits spectra together or one by one, and gives each band's numbers with their intervals."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from foldlight_core.analyses.band_fit import search
from foldlight_core.base.arrays import Floats, Ints
from foldlight_core.data.splits import evenly
from foldlight_core.melt.readings import scatter
from foldlight_core.numerics.band_shapes import BandModel, BandSet, FittedBands, unit_area
from foldlight_core.numerics.intervals import inverse, reduced_jacobian, streakiness, student

_SEARCHED, _FITTED = 8, 200
"""The most spectra of a series that choose its bands, and that then fix their positions."""


@dataclass(frozen=True)
class Decomposition:
    """Some spectra of height 1, fitted with the same bands."""

    rows: Ints
    model: BandModel
    fit: FittedBands
    fewer: FittedBands | None
    more: FittedBands | None
    """With `fewer`, the best fit with another number of bands."""

    @property
    def fractions(self) -> Floats:
        """(spectra, bands)"""
        return np.asarray(self.fit.areas / (self.fit.areas.sum(axis=1, keepdims=True) + 1e-300))

    def margins(self, by_height: Floats, by_theta: Floats) -> Floats:
        """Half the 95 % interval of numbers, from their derivatives as (spectra, numbers, …)."""
        solution, count = self.fit.solution, len(self.fit.bands)
        free = np.s_[: 2 * count + (self.model.eta[0] < self.model.eta[1])]
        terms, reduced = solution.coefficients.shape[2], reduced_jacobian(solution)[0, :, free]
        basis, jacobian = solution.rows[0, :, :terms], solution.rows[0, :, terms:-1][:, free]
        own = inverse(basis @ basis.mT)[:, :count]
        moved = by_theta[..., free] - by_height @ own @ basis @ jacobian.mT
        variance = np.vecdot(by_height @ own[:, :, :count], by_height)
        variance += np.vecdot(moved @ inverse((reduced @ reduced.mT).sum(axis=0)), moved)
        residuals = self.fit.residuals
        dof = max(np.count_nonzero(residuals) - len(residuals) * terms - 2 * count, 1)
        noise = np.vdot(residuals, residuals) / dof * streakiness(residuals)
        return np.asarray(student(dof) * np.sqrt(np.abs(variance) * noise))

    def centre_margins(self) -> Floats:
        """(spectra, bands)"""
        spectra, count = self.fit.heights.shape
        return self.margins(np.zeros((spectra, count, count)), np.eye(count, 2 * count + 1))

    def share_margins(self, members: Floats, counted: Floats) -> Floats:
        """Of the share that `members` (shares, bands) have in the area of the `counted` bands."""
        areas, count = self.fit.areas * counted, len(counted)
        total = areas.sum(axis=1)[:, None, None] + 1e-300
        by_area = (members - (areas @ members.T)[:, :, None] / total) * counted / total
        by_theta = np.zeros((*by_area.shape[:2], 2 * count + 1))
        by_theta[..., count:-1] = by_area * areas[:, None]
        return self.margins(
            by_area * self.fit.bands.widths * unit_area(self.fit.bands.eta), by_theta
        )


@dataclass(frozen=True)
class Decomposer:
    models: list[BandModel]
    """One for each shape of band that may be chosen."""
    centres: Floats | None
    most: int
    with_rivals: bool

    def decompose(self, y: Floats, rows: Ints, shared: bool | None) -> Iterator[Decomposition]:
        """`rows` of `y`. With `shared` None, they share their bands if that fits as well."""
        if shared is not False or len(rows) == 1:
            sample = y[rows[evenly(len(rows), _SEARCHED)]]
            model, fit = self._best(sample)
            if shared or len(rows) == 1 or self._alike(model, sample, fit):
                yield from self._together(model, y, rows, sample, fit)
                return
        for row in rows:
            yield from self.decompose(y, np.array([row]), True)

    def _best(self, y: Floats) -> tuple[BandModel, FittedBands]:
        noise = float(np.hypot(np.nan_to_num(np.median(scatter(y))), search.SHAPE_ERROR))
        fits = []
        for model in (replace(each, noise=noise) for each in self.models):
            if self.centres is None:
                fits.append((model, search.search(model, y, self.most)))
            else:
                fits.append((model, search.from_centres(model, y, self.centres)))
        return min(fits, key=lambda each: search.criterion(*each))

    def _together(
        self, model: BandModel, y: Floats, rows: Ints, sample: Floats, fit: FittedBands
    ) -> Iterator[Decomposition]:
        bands = fit.bands
        if len(rows) > len(sample):
            bands = model.fit(y[rows[evenly(len(rows), _FITTED)]], bands).bands
        bands, rivals = bands.take(bands.centres.argsort()), list[BandSet | None]([None, None])
        if self.with_rivals:
            fewer = search.with_fewer(model, sample, fit)
            rivals = [fewer.bands if fewer else None, search.with_more(model, sample, fit).bands]
        for block in np.array_split(rows, -(-len(rows) // _FITTED)):
            fewer, more = (model.fit(y[block], each, steps=0) if each else None for each in rivals)
            yield Decomposition(block, model, model.fit(y[block], bands, steps=0), fewer, more)

    def _alike(self, model: BandModel, y: Floats, together: FittedBands) -> bool:
        """Whether the spectra fit no better, by AIC, with centres and widths of their own."""
        count = len(together.bands)
        alone = sum(model.fit(each[None], together.bands).solution.rss[0] for each in y)
        floor = y.size * search.SHAPE_ERROR**2
        gain = y.size * np.log((together.solution.rss[0] + floor) / (alone + floor))
        if gain > 4 * count * (len(y) - 1):
            return False
        # Further bands can mimic bands that move, so some spectrum must need them all by itself.
        needed = (len(search.search(model, each[None], self.most).bands) for each in y)
        return self.centres is not None or any(each >= count for each in needed)
