"""Ways to make one melt curve of a sample's spectra over temperature."""

from abc import ABC, abstractmethod
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from foldlight_core.base.arrays import Floats, Mask
from foldlight_core.base.errors import InputError
from foldlight_core.base.params import Params, Range
from foldlight_core.data.axes import describe_span, inside
from foldlight_core.data.spectra import Axis, Outline
from foldlight_core.melt.readings import filled, spread
from foldlight_core.numerics.interpolation import covered, interpolate

COMPONENTS = 3
_EMISSION = (300.0, 430.0)
"""nm; the band of tryptophan and tyrosine."""


class MeltSignal(Params, ABC):
    @abstractmethod
    def check(self, axis: Axis) -> None:
        """Refuse an axis that lacks the positions asked for."""

    @abstractmethod
    def candidates(self, axis: Axis, curves: Floats) -> Floats:
        """(wavelengths, temperatures) as (candidates, temperatures), the likeliest first."""

    @abstractmethod
    def label(self, candidate: int) -> str: ...


def _check_positions(axis: Axis, *positions: float) -> None:
    for position in positions:
        if not covered(axis, np.array([position]))[0]:
            raise InputError(
                f"The signal asks for {position:g}, but the spectra cover {describe_span(axis)}."
            )


class WavelengthSignal(MeltSignal):
    """The reading at one position of the axis, in any unit. A bare number stands for this."""

    kind: Literal["wavelength"] = "wavelength"
    at: float

    def check(self, axis: Axis) -> None:
        _check_positions(axis, self.at)

    def candidates(self, axis: Axis, curves: Floats) -> Floats:
        return interpolate(curves.T, axis, np.array([self.at])).T

    def label(self, candidate: int) -> str:
        return f"Signal at {self.at:g}"


class RatioSignal(MeltSignal):
    """The reading at one position over that at another."""

    kind: Literal["ratio"] = "ratio"
    numerator: float = 350.0
    denominator: float = 330.0

    def check(self, axis: Axis) -> None:
        _check_positions(axis, self.numerator, self.denominator)

    def candidates(self, axis: Axis, curves: Floats) -> Floats:
        pair = interpolate(curves.T, axis, np.array([self.numerator, self.denominator])).T
        return pair[:1] / np.where(pair[1:] == 0, np.nan, pair[1:])

    def label(self, candidate: int) -> str:
        return f"Ratio {self.numerator:g} / {self.denominator:g}"


class _BandSignal(MeltSignal):
    range: Range | None = None
    """The part of the spectrum to use; all of it by default."""

    def check(self, axis: Axis) -> None:
        if self.band(axis).sum() < 2:
            raise InputError("The signal's range must hold at least two points of the spectrum.")

    def band(self, axis: Axis) -> Mask:
        return inside(axis, [self.range], "the signal") if self.range else np.ones(len(axis), bool)

    def _integral(self, axis: Axis, curves: Floats) -> Floats:
        """A wavelength that was never read is bridged; any other gap leaves no value."""
        keep = self.band(axis) & np.isfinite(curves).any(axis=1)
        return np.asarray(np.trapezoid(curves[keep], axis.values[keep], axis=0))[None]


class AreaSignal(_BandSignal):
    """The area of a band."""

    kind: Literal["area"] = "area"

    def candidates(self, axis: Axis, curves: Floats) -> Floats:
        return self._integral(axis, curves)

    def label(self, candidate: int) -> str:
        return "Band area"


class BarycentricSignal(_BandSignal):
    """The mean position, weighted by intensity, as its shift from the first spectrum's."""

    kind: Literal["barycentric"] = "barycentric"

    def candidates(self, axis: Axis, curves: Floats) -> Floats:
        area = self._integral(axis, curves)
        moment = self._integral(axis, curves * axis.values[:, None])
        mean = moment / np.where(area == 0, np.nan, area)
        # Its zero means nothing, and would make a real shift look as slight as a blank's bump.
        return np.asarray(mean - mean[0, np.isfinite(mean).argmax()])

    def label(self, candidate: int) -> str:
        return "Shift of the barycentric mean"


class SvdSignal(_BandSignal):
    """The spectra projected on a singular vector of their changes; noisy wavelengths count less."""

    kind: Literal["svd"] = "svd"
    component: int | None = Field(None, ge=1, le=COMPONENTS)
    """By default the first, unless a later one shows the transition far more clearly."""

    def candidates(self, axis: Axis, curves: Floats) -> Floats:
        curves = curves[self.band(axis)]
        weighted = curves / wavelength_noise(curves)[:, None]
        measured = np.isfinite(weighted).any(axis=0)
        # Bridging across wavelengths would mix in the weights, so gaps are bridged in time.
        weighted = filled(np.arange(curves.shape[1], dtype=float), weighted)
        changes = weighted - weighted.mean(axis=1, keepdims=True)
        vectors = np.linalg.svd(changes, full_matrices=False).U[:, :COMPONENTS]
        scores = np.full((COMPONENTS, curves.shape[1]), np.nan)
        scores[: vectors.shape[1], measured] = (vectors.T @ weighted)[:, measured]
        # A singular vector's sign is arbitrary; this one makes the curve end above its start.
        scores *= np.where(np.diff(scores[:, measured], axis=1).sum(axis=1) < 0, -1, 1)[:, None]
        if self.component:
            return scores[[self.component - 1]]
        # The faint vectors of a smooth drift are waves, which can pass for steps.
        scores[spread(scores) < 0.03 * spread(scores)[0]] = np.nan
        return scores

    def label(self, candidate: int) -> str:
        return f"Singular vector {self.component or candidate + 1}"


class GlobalSignal(_BandSignal):
    """Every wavelength at once, with one ΔH. `fits` has the Tm of them all together, and
    `wavelengths` the Tm of each."""

    kind: Literal["global"] = "global"

    def candidates(self, axis: Axis, curves: Floats) -> Floats:
        return SvdSignal(range=self.range).candidates(axis, curves)

    def label(self, candidate: int) -> str:
        return SvdSignal().label(candidate)


def default_signal(spectra: Outline) -> SvdSignal:
    """Spectra of intrinsic fluorescence can also hold laser lines, which aggregates scatter."""
    axis = spectra.axes[-1]
    emission = spectra.acquisition.get("assay") == "intrinsic" and axis.unit == "nm"
    if emission and np.count_nonzero(axis.values.clip(*_EMISSION) == axis.values) > 1:
        return SvdSignal(range=_EMISSION)
    return SvdSignal()


def wavelength_noise(curves: Floats) -> Floats:
    """Each curve's noise relative to the typical one, and at least 1; NaN for a curve too short.

    It is a mean square, so that a wavelength which fails for part of the ramp counts for little.
    """
    roughness = np.diff(filled(np.arange(curves.shape[1], dtype=float), curves), 3, axis=1)
    noise = np.sqrt(np.mean(roughness**2, axis=1))
    live = noise[noise > 0]
    relative = np.maximum(noise / np.median(live), 1.0) if len(live) else np.ones(len(noise))
    return np.where(np.isnan(curves).mean(axis=1) < 0.75, relative, np.nan)


def _spelt_out(value: Any) -> Any:
    if isinstance(value, str):
        return {"kind": value}
    return {"kind": "wavelength", "at": value} if isinstance(value, int | float) else value


_Kinds = Annotated[
    SvdSignal | WavelengthSignal | RatioSignal | BarycentricSignal | AreaSignal | GlobalSignal,
    Field(discriminator="kind"),
]
_Names = Literal["svd", "ratio", "barycentric", "area", "global"]
AnySignal = Annotated[
    _Kinds, BeforeValidator(_spelt_out, json_schema_input_type=_Kinds | _Names | float)
]
