"""Melts from qPCR instruments, among their results and amplification cycles."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import FileError, listing
from foldlight_core.data.spectra import Spectra, column_key
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.tables import channels
from foldlight_core.readers.tables.curves import tidy
from foldlight_core.readers.tables.grid import CellGrid
from foldlight_core.readers.tables.located import padded
from foldlight_core.readers.tables.table import read_table

_MELT = re.compile(r"(?i:melt curve raw( data)?)|RFU")
_BESIDE_RFU = re.compile(r"Melt Peaks|d\(RFU\)")
_REGION = ("Melt Region Temperature Data", "Melt Region Normalized Data")
_CYCLES = re.compile(r"(?i)amplification data|multicomponent( data)?")
_READING = re.compile(r"Reading ?\d+")
_SETUP = ("Sample Setup", "Results", "Melt Curve Result")
_MOST_TITLE_ROWS = 100


def read_run(
    names: Sequence[str], grid: Callable[[str], CellGrid], options: ReadOptions, limits: Limits
) -> list[Spectra]:
    """The melt among an export's worksheets or sections. No parts, if it is no qPCR export."""
    melt = next(filter(is_melt, names), None)
    # Any fluorimeter may call a worksheet RFU; Bio-Rad's has its peaks or derivative beside it.
    if melt and (melt != "RFU" or any(map(_BESIDE_RFU.search, names))):
        parts = [
            replace(part, axes=(replace(part.axis, unit=part.axis.unit or "C"),))
            for part in read_table(grid(melt), options, limits)
        ]
    elif set(_REGION) <= set(names):
        parts = [_melt_region(grid(_REGION[0]), grid(_REGION[1]), options, limits)]
    elif options.part is None and any(name.startswith("Melt Region") for name in names):
        raise FileError(
            f"It has only {listing(names)}. Export {_REGION[0]} and {_REGION[1]} "
            "together, into one file."
        )
    elif any(map(_CYCLES.fullmatch, names)):
        raise FileError(
            f"It seems to be a qPCR run without its melt: it has {listing(names)}. Export it again "
            "with Melt Curve Raw Data, or choose one of these with the option 'part'."
        )
    else:
        return []
    setup = next((name for name in _SETUP if name in names), None)
    return [_with_names(part, grid(setup)) if setup else part for part in parts]


def is_melt(name: str) -> bool:
    return _MELT.fullmatch(name) is not None


def refuse_derivatives(name: str) -> None:
    """Only its name tells Bio-Rad's table of derivatives from that of the melt."""
    if "Melt Curve Derivative" in name:
        raise FileError("Its name says that it holds derivatives. Upload Melt Curve RFU Results.")


def without_siblings(names: Sequence[str]) -> list[int]:
    """The files to read. Bio-Rad's "Export all" writes a dozen beside the melt's own."""
    runs = {name.partition("Melt Curve RFU")[0] for name in names if "Melt Curve RFU" in name}
    return [
        index
        for index, name in enumerate(names)
        if "Melt Curve RFU" in name
        or not name.startswith(tuple(r for r in runs if r.endswith("-  ")))
    ]


def _header_row(grid: CellGrid) -> int | None:
    rows = range(min(len(grid), _MOST_TITLE_ROWS))
    return next((row for row in rows if grid.row(row)[0] == "Well" and grid.row(row)[2:]), None)


def _melt_region(
    temperatures: CellGrid, signals: CellGrid, options: ReadOptions, limits: Limits
) -> Spectra:
    """StepOne and the 7500 have a well a row, in one table of temperatures and one of signals."""
    tables = []
    for grid in (temperatures, signals):
        top = _header_row(grid)
        header = [] if top is None else grid.row(top)
        texts = [n for n, name in enumerate(header) if not _READING.fullmatch(name)]
        if top is None or len(texts) == len(header) or 1 not in texts:
            raise FileError("Its melt region lacks the header of wells and readings.")
        rows = np.arange(top + 1, len(grid))
        parsed = grid.read(rows, len(header), limits, texts, options.decimal, header, pad=True)
        tables.append((parsed.texts[1].to_list(), np.delete(parsed.numbers, texts, axis=1)))
    return as_melts(tables[0], tables[1], limits)


def as_melts(
    temperatures: tuple[list[str], Floats], signals: tuple[list[str], Floats], limits: Limits
) -> Spectra:
    """From two tables, each with its wells and a row of numbers for each."""
    (wells, at), (others, values) = temperatures, signals
    if wells != others or at.shape != values.shape:
        raise FileError("Its tables of temperatures and of signals differ in wells or readings.")
    curves = [
        (
            channels.Heading(well, "fluorescence"),
            tidy(x, y[None], "temperature", lambda point: f"reading {point + 1}"),
        )
        for well, x, y in zip(wells, at, values, strict=True)
        if not np.isnan(x).all()
    ]
    if not curves:
        raise FileError("Its melt has no readings.")
    return channels.assemble(curves, "C", limits)


def _with_names(spectra: Spectra, setup: CellGrid) -> Spectra:
    """The names that were typed at the instrument, which the table of the melt lacks."""
    top = _header_row(setup)
    header = [] if top is None else [column_key(cell) for cell in setup.row(top)]
    name = next((n for n, key in enumerate(header) if key in ("sample", "sample name")), None)
    if top is None or name is None:
        return spectra
    well = header.index("well position") if "well position" in header else 0
    rows = (padded(setup.row(row), len(header)) for row in range(top + 1, len(setup)))
    names = {row[well]: row[name] for row in rows}
    return with_sample_names(spectra, [names.get(sample) for sample in spectra.samples])


def with_sample_names(spectra: Spectra, names: list[str | None]) -> Spectra:
    if not any(names) or spectra.find_column("sample name") is not None:
        return spectra
    column = pl.Series("Sample Name", [name or None for name in names], pl.String)
    return replace(spectra, meta=pl.DataFrame([*spectra.meta.get_columns(), column]))
