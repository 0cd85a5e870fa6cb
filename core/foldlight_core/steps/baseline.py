"""Subtract a baseline."""

from functools import partial
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from foldlight_core.base.arrays import Floats
from foldlight_core.data.axes import stretches
from foldlight_core.data.spectra import Outline, Spectra
from foldlight_core.numerics.signal.envelopes import subtract_polynomial, subtract_rubberband
from foldlight_core.numerics.signal.whittaker import subtract_whittaker
from foldlight_core.steps.absorbance import bands_dip
from foldlight_core.steps.shared import Filter, filtered, refuse_first, require_points
from foldlight_core.steps.state import AxisBoundStep

_SOLVER_ROWS = 640


class Baseline(AxisBoundStep):
    """Subtract a smooth background, separately in each cropped range.

    It runs under the bands, or over them in transmittance and reflectance.
    """

    step: Literal["baseline"] = "baseline"
    example: ClassVar[dict[str, object]] = {"method": "arpls", "lam": 1e5}

    method: Literal["asls", "arpls", "airpls", "polynomial", "rubberband"] = "arpls"
    """The first three fit a stiff curve with less weight on the bands. `polynomial` is refitted
    with the bands cut off, and `rubberband` is the lower convex hull."""
    lam: float | None = Field(None, ge=1e-3, le=1e12)
    """The curve's stiffness: by default 1e5 for `arpls`, and 1e6 for `asls` and `airpls`."""
    p: float = Field(0.01, ge=1e-6, lt=1)
    """The weight that `asls` gives to points above the baseline."""
    order: int = Field(2, ge=0, le=12)
    """The degree for `polynomial`."""
    max_iter: int | None = Field(None, ge=0, le=1000)
    """The most refits after the first fit: by default 250 for `polynomial`, otherwise 50."""
    tol: float = Field(1e-3, ge=0, lt=1)
    """Refitting stops once the relative change is below this."""

    def check(self, outline: Outline) -> None:
        least = self.order + 2 if self.method == "polynomial" else 3
        require_points(outline.axis, least, f"The baseline {self.method!r}")

    def transform(self, spectra: Spectra) -> Spectra:
        work = self._filter()
        if bands_dip(spectra.y_unit):
            work = partial(_upside_down, work)
            spectra = spectra.noting(f"The baseline runs over the dips of {spectra.y_unit}.")
        if spectra.technique == "cd":
            spectra = spectra.noting(
                "A baseline runs under the bands, so it removes the negative bands of a CD "
                "spectrum. To remove the buffer's signal, use the step 'subtract'."
            )
        if self.method in ("rubberband", "polynomial"):
            return filtered(spectra, "baseline", work)
        # The solver's lanes run empty at the end of a block, so its blocks are large.
        result = filtered(spectra, "baseline", work, _SOLVER_ROWS * spectra.n_points)
        # A breakdown of the solver runs back to the first point of its stretch.
        firsts = result.values[:, [stretch.start for stretch in stretches(spectra.axis)]]
        failed = ~np.isfinite(firsts.sum(axis=1))
        refuse_first(spectra, failed, "has no stable baseline; try a smaller 'lam'")
        return result

    def _filter(self) -> Filter:
        if self.method == "rubberband":
            return subtract_rubberband
        if self.method == "polynomial":
            refits = 250 if self.max_iter is None else self.max_iter
            return partial(subtract_polynomial, order=self.order, max_iter=refits, tol=self.tol)
        return partial(
            subtract_whittaker,
            method=self.method,
            lam=self.lam or (1e5 if self.method == "arpls" else 1e6),
            p=self.p,
            max_iter=50 if self.max_iter is None else self.max_iter,
            tol=self.tol,
        )


def _upside_down(work: Filter, values: Floats, x: Floats) -> None:
    values *= -1
    work(values, x)
    values *= -1
