"""Columns that are different quantities: a header may name a sample, a channel and a ramp."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import FileError, listing
from foldlight_core.data import units
from foldlight_core.data.spectra import Axis, Spectra
from foldlight_core.numerics.interpolation import interpolate
from foldlight_core.readers.base import Limits
from foldlight_core.readers.instrument import measured, ratio_unit
from foldlight_core.readers.tables.curves import Curve, onto_one_axis

SIGNAL = "signal"
COOLING = re.compile(r"(?i)(?<![a-z])(refolding|cooling)(?![a-z])")

# In order of their claim to a header: `CD_Dynode` is a voltage.
_CHANNELS = {
    "HT voltage": r"(ht|hv)( voltage)?|dynode( voltage)?|(servo )?volt(s|age)",
    "ratio": r"(ratio )?f?350 ?(nm)? ?/ ?f?330( ?nm)?|ratio",
    "BCM": r"bcm( ?/ ?nm)?",
    "SLS 266nm": r"sls ?266( ?nm)?( ?/ ?count\S*)?",
    "SLS 473nm": r"sls ?473( ?nm)?( ?/ ?count\S*)?",
    "330nm": r"[fi]?330 ?nm|[fi]330|(?<=[a-z] )330",
    "350nm": r"[fi]?350 ?nm|[fi]350|(?<=[a-z] )350",
    "scattering": r"(back)?scatter(ing)?",
    "turbidity": r"turbidity",
    "radius": r"(cumulant |hydrodynamic )?radius",
    "dark subtracted": r"dark[ -](subtracted|corrected)|(scope )?corrected for dark",
    "CD": r"cd|circular ?dichroism|ellipticity",
    "absorbance": r"abs(orbance)?",
    "transmittance": r"transmittance|transmission",
    "reflectance": r"reflectance",
    "irradiance": r"(absolute |relative )?irradiance",
    "dark": r"dark",
    "reference": r"reference",
    "mean": r"mean|average",
    SIGNAL: r"signal|fluorescence|intensity|rfu|brightness",
}
_DERIVED = {
    "derivative": r"((first|1st|second|2nd) )?deriv(ative|\.)?|-?d\(?\w+\)?[/ ]dt",
    "error": r"errors?|s\.?d\.?|st\.? ?dev|std\.?( ?dev)?|sem",
}
_WORDS = {
    name: re.compile(rf"(?i)(?<![^\W_])(?:{form})(?![^\W_])")
    for name, form in (_DERIVED | _CHANNELS).items()
}
_ANY_WORD = re.compile("|".join(f"(?:{form})" for form in (_DERIVED | _CHANNELS).values()))
_FILLER = re.compile(
    r"(?i)[(\[](-|%|m?v|nm|mdeg|a\.? ?u\.?|od|counts.{0,4})[)\]]|/mdeg"
    r"|\b(for|of|at|integrated|(un|re)folding|heating|cooling)\b"
)
_KIND_COLUMN = re.compile(
    r"(?i)ramp|phase|direction|channel|signal|variable|measurement[ _]?(type)?"
)
_MAIN = (
    "CD", "absorbance", "transmittance", "reflectance", "ratio", "BCM", "irradiance",
    "dark subtracted", SIGNAL, "330nm", "350nm", "mean",
)  # fmt: skip
# Samples have these names too: heat-treated, Sprague-Dawley, kept in the dark.
_ALSO_NAMES = re.compile(r"(?i)ht|hv|cd|sd|std|sem|dark|reference|mean|average|ratio|abs")


@dataclass(frozen=True)
class Heading:
    sample: str
    channel: str
    cooling: bool = False

    @property
    def key(self) -> str:
        return f"{self.channel} refolding" if self.cooling else self.channel


@lru_cache(maxsize=4096)
def read_heading(header: str) -> Heading:
    """`WT ratio (cooling)`, in its parts. The channel is empty where the header names none."""
    if units.y_unit(header.strip("()[]")) == "mdeg":
        return Heading("", "CD")
    text, found = header[:200].replace("_", " "), []
    cooling = bool(COOLING.search(text))
    if _ANY_WORD.search(text.lower()):
        for name, word in _WORDS.items():
            text, count = word.subn(" ", text)
            if count:
                found.append(name)
    rest = " ".join(re.sub(r"[(\[]\s*[)\]]", " ", _FILLER.sub(" ", text)).split()).strip("@:-/, ")
    derived = [name for name in found if name in _DERIVED]
    base = [name for name in found if name in _CHANNELS and not (derived and name == SIGNAL)]
    if rest.startswith("(") and rest.endswith(")"):
        rest = rest[1:-1]
    return Heading(rest, " ".join(base[:1] + derived[:1]), cooling)


def find_headings(rows: Sequence[Sequence[str]]) -> list[Heading] | None:
    """From the header's rows, the main one first. None where each column is a sample."""
    own = [read_heading(cell) for cell in rows[0]]
    for index, row in enumerate(rows):
        channels = [
            read_heading("voltage" if cell.strip("()[]") == "V" else cell)
            for cell in filled_forward(row)
        ]
        if all(each.channel and not each.sample for each in channels):
            for names in (filled_forward(other) for n, other in enumerate(rows) if n != index):
                paired = [replace(c, sample=name) for c, name in zip(channels, names, strict=True)]
                if all(names) and _are_channels(paired):
                    return paired
    named = [replace(each, channel=each.channel or SIGNAL) for each in own]
    bare = [each.channel for each in own if each.channel and not each.sample]
    if _are_channels(named):
        return named
    if len(bare) == len(set(bare)) > 1 and set(bare) & set(_MAIN) - {"mean"}:
        return one_sample(rows[0])
    # `mdeg, MRE, HT`: each header is another unit or quantity, and none a name.
    stated = [units.y_unit(cell) for cell in rows[0]]
    kinds = [unit or each.channel for unit, each in zip(stated, own, strict=True)]
    if any(stated) and all(kinds) and len(set(kinds)) == len(kinds):
        return one_sample(rows[0])
    # `WT, HT, mutant, HT`: a quantity alone belongs to the sample before it.
    repeats = len(bare) > len(set(bare))
    if own[0].sample and (repeats or foreign_columns(rows[0])):
        samples = filled_forward(cell if read_heading(cell).sample else "" for cell in rows[0])
        paired = [
            Heading(name, SIGNAL if each.sample else each.channel, each.cooling)
            for name, each in zip(samples, own, strict=True)
        ]
        if _are_channels(paired) and len(set(Counter(samples).values())) == 1:
            return paired
    return None


def foreign_columns(header: Sequence[str]) -> list[int]:
    """Among samples, the columns that are surely something else, such as `HT [V]`."""
    headings = [read_heading(cell) for cell in header]
    bare = {n: each.channel for n, each in enumerate(headings) if each.channel and not each.sample}
    pairs = [
        pair for pair in ({"dark", "reference"}, {"mean", "error"}) if pair <= {*bare.values()}
    ]
    if any(each.channel == "CD" for each in headings):
        pairs.append({"HT voltage"})
    found = [
        column
        for column, channel in bare.items()
        if any(channel in pair for pair in pairs)
        or not (channel in _MAIN or _ALSO_NAMES.fullmatch(header[column]))
    ]
    return found if len(found) < len(header) else []


def one_sample(header: Sequence[str]) -> list[Heading]:
    """Every column as a channel: under our name for it, or else under its own."""
    names: list[str] = []
    for number, cell in enumerate(header, start=1):
        heading = read_heading(re.sub(r" ?#1$", "", cell))
        own = cell.replace("_", " ").casefold() or f"channel {number}"
        name = heading.channel if heading.channel and not heading.sample else own
        names.append(f"{own} {number}" if name in names else name)
    return [Heading("", name) for name in names]


def filled_forward(row: Iterable[str]) -> list[str]:
    """A merged cell has its text in the first of its columns."""
    filled: list[str] = []
    for cell in row:
        filled.append(cell or (filled[-1] if filled else ""))
    return filled


def _are_channels(headings: Sequence[Heading]) -> bool:
    """Whether some sample has several quantities or ramps, and all have the main one."""
    samples = {each.sample for each in headings}
    main = main_channel([each.key for each in headings])
    complete = {each.sample for each in headings if each.key == main} == samples
    keys = {each.key for each in headings}
    are_names = keys <= {SIGNAL, "reference", "mean"} or keys <= {SIGNAL, "dark"}
    return complete and not are_names and len(set(headings)) == len(headings) > len(samples)


def main_channel(names: Sequence[str]) -> str:
    heating = [name for name in names if not name.endswith(" refolding")] or names
    measured_ones = [name for name in heating if not is_auxiliary(name)] or heating
    return next((name for name in _MAIN if name in names), measured_ones[0])


def is_auxiliary(channel: str) -> bool:
    """Whether it only accompanies a signal."""
    return channel.endswith((*_DERIVED, "voltage", "refolding"))


def stated_unit(cells: Sequence[str]) -> str | None:
    """The y unit that a column's header cells state between them: `Transmittance` over `[%]`."""
    spellings = [
        "".join(cells),
        "".join(reversed(cells)),
        *cells,
        *(cell.strip("()[]") for cell in cells),
    ]
    return next(filter(None, map(units.y_unit, spellings)), None)


def reading_unit(cells: Sequence[str], values: Floats) -> str | None:
    return ratio_unit(stated_unit(cells), values)


def assemble(
    curves: Sequence[tuple[Heading, Curve]],
    unit: str | None,
    limits: Limits,
    meta: Mapping[str, Any] | None = None,
    main: str | None = None,
    **details: Any,
) -> Spectra:
    """A row for each sample, in the column `sample`, and a channel for each quantity and ramp.

    Cooling ramps go onto the axis of the heating ones, so that they change nothing of those.
    """
    for heading, count in Counter(heading for heading, _ in curves).items():
        if count > 1:
            raise FileError(f"It has the {heading.key} of {heading.sample!r} {count} times.")
    heating = [each for each in curves if not each[0].cooling]
    if not heating:
        return assemble(
            [(replace(h, cooling=False), c) for h, c in curves], unit, limits, meta, main, **details
        )
    rows = {name: n for n, name in enumerate(dict.fromkeys(each.sample for each, _ in curves))}
    keys = dict.fromkeys(heading.key for heading, _ in curves)
    limits.check_values(len(rows) * len(keys) * max(len(curve.positions) for _, curve in curves))
    run = onto_one_axis([curve for _, curve in heating])
    readings = {key: np.full((len(rows), len(run.positions)), np.nan) for key in keys}
    for (heading, _), values in zip(heating, run.values, strict=True):
        readings[heading.key][rows[heading.sample]] = values
    for heading, curve in curves:
        if heading.cooling:
            moved = interpolate(curve.values, Axis(curve.positions), run.positions)
            readings[heading.key][rows[heading.sample]] = moved[0]
    if main is None or main not in readings:
        main = main_channel(list(readings))
    if main == "CD":
        details = {"technique": "cd"} | details
    return measured(
        readings.pop(main),
        Axis(run.positions, unit),
        meta={**({"sample": list(rows)} if any(rows) else {}), **(meta or {})},
        channel=main,
        channels=readings,
        notes=run.notes,
        **details,
    )


def fold_rows(spectra: Spectra) -> Spectra:
    """Curves that a column tells apart by ramp or by quantity, as channels of their samples."""
    kinds = [c for c in spectra.meta.iter_columns() if _KIND_COLUMN.fullmatch(c.name)]
    kinds = [column for column in kinds if column.dtype == pl.String and column.n_unique() > 1]
    if not kinds or (spectra.channels and any(not _is_ramp(column) for column in kinds)):
        return spectra
    said = [read_heading(" ".join(map(str, row))) for row in zip(*kinds, strict=True)]
    others = spectra.meta.drop([column.name for column in kinds])
    names = others.rows() if others.width else [()] * spectra.n_spectra
    rows = {name: row for row, name in enumerate(dict.fromkeys(names))}
    if any(each.sample for each in said) or len(set(zip(names, said, strict=True))) < len(said):
        return spectra
    readings: dict[str, Floats] = {}
    for own, values in {spectra.channel or SIGNAL: spectra.values, **spectra.channels}.items():
        for name, heading, curve in zip(names, said, values, strict=True):
            key = replace(heading, channel=heading.channel or own).key
            if key not in readings:
                readings[key] = np.full((len(rows), spectra.n_points), np.nan)
            readings[key][rows[name]] = curve
    main = spectra.channel if spectra.channel in readings else main_channel(list(readings))
    folded = replace(
        spectra,
        values=readings.pop(main),
        channels=readings,
        channel=main,
        meta=others.unique(maintain_order=True) if others.width else others,
        rows=np.arange(len(rows)),
        y_unit=units.y_unit(main),
    )
    return folded.noting(f"{channels_note(folded)} The 'layout' 'long' keeps them as rows.")


def _is_ramp(column: pl.Series) -> bool:
    return not any(read_heading(str(cell)).channel for cell in column.unique())


def channels_note(spectra: Spectra) -> str:
    return (
        f"The main channel is {spectra.channel!r}; the option 'channel' chooses among "
        f"{listing([spectra.channel, *spectra.channels], most=12)}."
    )
