"""Names the parts of an upload, and adds the columns that tell them apart."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import polars as pl

from foldlight_core.data.spectra import Spectra, column_key
from foldlight_core.readers.base import Source

NUMBERED_SCAN = re.compile(r"(?i)scan[ _#]*\d+")

Found = list[tuple[Source, list[Spectra]]]
"""Each file with its parts."""


def labelled(found: Found) -> tuple[list[Spectra], list[pl.DataFrame]]:
    """The parts, each with a name for messages; and their metadata, in runs of like columns."""
    named = list(_named(found))
    frames = []
    for _, run in groupby(named, _columns):
        parts, labels = zip(*run, strict=True)
        own = pl.concat([part.meta for part in parts], rechunk=True)
        added = [
            pl.Series(key, [name for each in labels for name in each[key]], pl.String)
            for key in labels[0]
            if key not in map(column_key, own.columns)
        ]
        frames.append(pl.DataFrame([*added, *own.get_columns()]) if added else own)
    return [part for part, _ in named], frames


def _columns(named: tuple[Spectra, dict[str, list[str]]]) -> object:
    part, labels = named
    return part.meta.columns, part.meta.dtypes, list(labels)


def _named(found: Found) -> Iterator[tuple[Spectra, dict[str, list[str]]]]:
    alone = len(found) == len(found[0][1]) == 1
    names = {part.name for _, parts in found for part in parts}
    melts = Counter(melt_name(part) for _, parts in found for part in parts)
    for source, parts in found:
        stem = source.path.stem
        for index, part in enumerate(parts):
            name = (part.name or f"{stem}, part {index}") if len(parts) > 1 else stem
            if len(found) > 1 and NUMBERED_SCAN.fullmatch(name):
                name = f"{stem}, {name}"
            # Spectra of one name make one melt, so a name that comes again takes its file's too.
            if len(found) > 1 and (melt := melt_name(part)) and melts[melt] > 1:
                part = replace(part, meta=part.meta.with_columns(sample=pl.lit(f"{melt} ({stem})")))
            if len(names) == 1 < len(found):
                part = _without_default_name(part)
            labels = {}
            if part.n_spectra == 1 or not alone:
                labels["sample"] = sample_names(part, name)
            if len(found) > 1:
                labels["file"] = [source.name] * part.n_spectra
            if len(parts) > 1 and part.n_spectra > 1:
                labels["part"] = [name] * part.n_spectra
            yield replace(part, name=source.name if len(parts) == 1 else name), labels


def melt_name(part: Spectra) -> str | None:
    """The sample of a part that is one well's spectra over temperature."""
    is_well = "assay" in part.acquisition and {"sample", "temperature"} <= set(part.meta.columns)
    return part.samples[0] if is_well and part.axes[0].unit == "nm" else None


def sample_names(part: Spectra, name: str) -> list[str]:
    """A series over temperature is of one sample; other spectra are told apart by number."""
    if part.n_spectra == 1:
        return [name]
    temperatures = part.find_column("temperature")
    if temperatures is not None and temperatures.is_unique().all():
        return [name] * part.n_spectra
    return [f"{name}, row {row}" for row in range(part.n_spectra)]


def _without_default_name(part: Spectra) -> Spectra:
    """A header that every file has over its one column is a title, and names no sample."""
    if part.name and part.meta.columns == ["sample"] and part.meta.rows() == [(part.name,)]:
        return replace(part, meta=part.meta.to_series().alias("title").to_frame())
    return part
