"""Measures a set of melt curves: it finds their transitions, matches them, and then fits them."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from typing import Literal, Self

import numpy as np

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.threads import map_threads
from foldlight_core.data.spectra import Outline
from foldlight_core.data.splits import evenly
from foldlight_core.melt import readings
from foldlight_core.melt.artefacts import could_be_dye_fading, is_jump
from foldlight_core.melt.cleaning import cleaned, without_repeats
from foldlight_core.melt.confirmation import could_be_drift, find_transitions
from foldlight_core.melt.detection import Curves
from foldlight_core.melt.fitting import Fits, fit_transitions
from foldlight_core.melt.peaks import Peaks
from foldlight_core.melt.protocol import (
    Direction,
    Protocol,
    TmFrom,
    choose_protocol,
)
from foldlight_core.melt.protocol import FamilyName as FamilyName
from foldlight_core.melt.search import curve_blocks
from foldlight_core.melt.shoulders import with_shoulders

MIN_READINGS = 8

_VOTERS = 384
_INTRINSIC_CHANNELS = ("ratio", "330nm", "350nm", "scattering")
_SLIGHT = 0.2
"""A transition below this share of the plate's typical one is weak."""
_POOR_FIT = 0.04
"""The systematic error of a poor fit, as a share of the transition's height."""


@dataclass(frozen=True)
class Melts:
    """What is known of each curve. NaN stands for no number.

    The fields up to `height` are (curves, transitions), with the main transition first.
    """

    tm: Floats
    """The midpoint or the inflection, as the plate's `tm_from` says."""
    tm_margin: Floats
    """Half the 95 % interval."""
    index: Floats
    """The transition's number on the plate, from 1."""
    inflection: Floats
    midpoint: Floats
    dh: Floats
    dh_margin: Floats
    """Half the 95 % interval of ln ΔH."""
    height: Floats
    """The signal that the transition adds: by the fit if that gives Tm, or else by its peak."""
    fitted: Floats
    """(curves, points); NaN outside the readings that were fitted."""
    rmse: Floats
    too_short: Mask
    saturated: Mask
    near_edge: Mask
    spiked: Mask
    """Readings within the main transition were left out as spikes."""
    weak: Mask
    jump: Mask
    dye_fading: Mask
    """The signal may be a dye's, and the main transition only its fading."""
    poor_fit: Mask

    @property
    def count(self) -> Ints:
        return np.asarray(np.isfinite(self.inflection).sum(axis=1))

    @classmethod
    def joined(cls, blocks: list[Self]) -> Self:
        names = [field.name for field in fields(cls)]
        return cls(*(np.concatenate([getattr(each, name) for each in blocks]) for name in names))


@dataclass(frozen=True)
class Plate:
    temperatures: Floats
    """Dense curves are binned, so this may be shorter than the axis that came in."""
    values: Floats
    protocol: Protocol
    melts: Melts

    @property
    def family(self) -> FamilyName:
        return self.protocol.family

    @property
    def tm_from(self) -> TmFrom:
        return self.protocol.tm_from

    @property
    def has_main(self) -> Mask:
        """Whether a curve's first transition is the plate's main one."""
        return np.asarray(self.melts.index[:, 0] == self.protocol.pattern.main + 1)

    @property
    def doubtful(self) -> Mask:
        """The curves whose Tm should not be compared with the rest's.

        Weak transitions are among them, unless that is all that the plate has.
        """
        melts = self.melts
        weak, found = melts.weak | melts.jump | melts.dye_fading, melts.count > 0
        return np.asarray(found & ~self.has_main | (weak & (2 * weak.sum() <= len(weak))))

    @property
    def rmse(self) -> Floats:
        return self.melts.rmse


def known_dye(curves: Outline) -> bool | None:
    """Whether the signal is a dye's, where the file says so."""
    assay = curves.acquisition.get("assay")
    if assay in ("dye", "intrinsic"):
        return bool(assay == "dye")
    intrinsic = curves.channel in _INTRINSIC_CHANNELS
    return False if intrinsic or curves.technique not in (None, "fluorescence") else None


def measure_melts(
    temperatures: Floats,
    values: Floats,
    model: FamilyName | Literal["auto"] = "auto",
    *,
    most: int = 1,
    direction: Direction = "auto",
    dye: bool | None = None,
    controls: Mask | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Plate:
    """Up to `most` transitions of each of `values` (curves, points), over temperatures in °C.

    `dye` is None to let the plate vote. `controls` are measured like the rest.
    """
    temperatures, values = readings.binned(temperatures, without_repeats(values))
    if controls is None or controls.all():
        controls = np.zeros(len(values), bool)
    voters = evenly(len(values), _VOTERS)
    curves, saturated = _usable(temperatures, values[voters])
    protocol = choose_protocol(curves, controls[voters], model, most, direction, dye)
    if len(voters) < len(values):
        return measure_by(protocol, most, temperatures, values, progress)
    return Plate(
        temperatures, values, protocol, _measure(protocol, most, values, curves, saturated)
    )


def measure_by(
    protocol: Protocol,
    most: int,
    temperatures: Floats,
    values: Floats,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Plate:
    """`measure_melts`, for binned curves whose choices have been made."""

    def measure(block: slice) -> Melts:
        melts = _measure(protocol, most, values[block], *_usable(temperatures, values[block]))
        progress(block.stop / len(values))
        return melts

    melts = Melts.joined(map_threads(measure, curve_blocks(values)))
    return Plate(temperatures, values, protocol, melts)


def _usable(temperatures: Floats, values: Floats) -> tuple[Curves, Mask]:
    """`cleaned`, where a curve with too few readings left has none."""
    values, saturated = cleaned(temperatures, values)
    values[np.isfinite(values).sum(axis=1) < MIN_READINGS] = np.nan
    return Curves(temperatures, values), saturated


def _measure(
    protocol: Protocol, most: int, values: Floats, curves: Curves, saturated: Mask
) -> Melts:
    """`curves` are the usable readings of `values`."""
    temperatures, clean = curves.temperatures, curves.values
    if (curves.smoothing, curves.levelled) != (protocol.smoothing, protocol.levelled):
        curves = Curves(temperatures, clean, protocol.smoothing, protocol.levelled)
    candidates, cut_off = find_transitions(curves, protocol.assay)
    if protocol.shoulders:
        candidates = with_shoulders(temperatures, clean, candidates)[0]
    peaks, index = protocol.pattern.arrange(candidates, most)
    fits = fit_transitions(protocol.baselines, temperatures, clean, peaks)

    # Within a transition, nothing is sure of which readings were the false ones.
    during = np.abs(temperatures - peaks.position[:, :1]) < peaks.width[:, :1] / 2
    dropped = during & readings.holes(clean)
    spiked = dropped & ~np.isnan(values)
    if len(rows := np.flatnonzero(dropped.any(axis=1))):
        peaks.position[rows, 0] = _located(replace(curves, values=fits.mended[rows]), peaks[rows])
    by_midpoint = protocol.tm_from == "midpoint"
    tm, margin = fits.midpoint, fits.margin
    if not by_midpoint:
        tm, margin = peaks.position, peaks.margin(temperatures)
    doubt = spiked @ np.gradient(temperatures)
    if not by_midpoint:
        doubt = np.maximum(doubt, readings.widest_gap(temperatures, dropped))
    margin[:, 0] = np.maximum(margin[:, 0], doubt / 2)

    low, high = readings.extent(temperatures, clean)
    room = np.minimum(peaks.position[:, 0] - low, high - peaks.position[:, 0])
    slight = (peaks.area / curves.level)[:, 0] < _SLIGHT * protocol.typical_size
    # Unless the plate goes its way, a peak beside a like one of the other sign may be its rebound.
    against = np.nansum(candidates.area * (candidates.sign != peaks.sign[:, :1]), axis=1)
    contested = (peaks.sign[:, 0] != protocol.assay.direction) & (against > peaks.area[:, 0] / 2)
    fading = could_be_dye_fading(curves, peaks) if protocol.maybe_dye else np.zeros_like(slight)
    return Melts(
        tm=tm.copy(),
        tm_margin=margin,
        index=index,
        inflection=peaks.position,
        midpoint=fits.midpoint,
        dh=fits.dh,
        dh_margin=fits.dh_margin,
        height=np.where(
            by_midpoint & np.isfinite(fits.height), fits.height, peaks.sign * peaks.area
        ),
        fitted=fits.fitted,
        rmse=readings.root_mean_square(clean - fits.fitted),
        too_short=np.asarray(np.isnan(clean).all(axis=1)),
        saturated=saturated,
        near_edge=cut_off | (room < peaks.width[:, 0]),
        spiked=np.asarray(spiked.any(axis=1)),
        weak=slight
        | contested
        | could_be_drift(curves, peaks, protocol.assay, strict=protocol.sparse),
        jump=is_jump(temperatures, values, peaks),
        dye_fading=fading,
        poor_fit=by_midpoint
        & (_misfits(clean, fits) | (fits.local & (protocol.baselines is not None))),
    )


def _located(curves: Curves, peaks: Peaks) -> Floats:
    """Where the main peaks lie in mended curves: a straight line across a gap flattens a top."""
    again, position = curves.peaks, peaks.position[:, :1]
    distance = np.where(again.sign == peaks.sign[:, :1], np.abs(again.position - position), np.nan)
    nearest = again.sorted(distance, 1).position
    return np.where(np.abs(nearest - position) < peaks.width[:, :1] / 2, nearest, position)[:, 0]


def _misfits(values: Floats, fits: Fits) -> Mask:
    """The fit failed, or left more than point-to-point noise explains."""
    residuals, failed = values - fits.fitted, fits.local & np.isnan(fits.midpoint[:, 0])
    excess = readings.root_mean_square(residuals) ** 2 - readings.scatter(residuals) ** 2
    return np.asarray(failed | (excess > (_POOR_FIT * fits.height[:, 0]) ** 2))
