"""qPCR exports that are one text: LightCycler, MxPro, Rotor-Gene, SDS and qTOWER."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from foldlight_core.base.errors import FileError, listing
from foldlight_core.data.labels import label_text
from foldlight_core.data.spectra import Axis, Spectra, column_key
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.instrument import check_parts
from foldlight_core.readers.tables import channels
from foldlight_core.readers.tables.blocks import LEAST_MELT_SPAN, BlockLayout, read_blocks
from foldlight_core.readers.tables.cells import any_number, is_number
from foldlight_core.readers.tables.curves import Curve, tidy
from foldlight_core.readers.tables.grid import CellGrid
from foldlight_core.readers.tables.headers import header_numbers, is_counting
from foldlight_core.readers.tables.locate import locate
from foldlight_core.readers.tables.located import LocatedTable, padded
from foldlight_core.readers.tables.table import read_located, read_table
from foldlight_core.readers.vendors.qpcr import as_melts, with_sample_names

_MXPRO_BLOCKS = BlockLayout(
    ("temperature",),
    ("Reading", "Fluorescence", "Temperature"),
    title=r"(?i)Well +(\w+)",
    dye=r"(?m)^([A-Za-z]\S*(?: \S+)?)\Z",
    names_samples=True,
)
_MXPRO_COLUMNS = ("well", "dye", "cycle #", "fluorescence", "temperature")
_MXPRO_WELLS = {
    str(12 * row + column): f"{letter}{column}"
    for row, letter in enumerate("ABCDEFGH")
    for column in range(1, 13)
}
"""It takes only plates of 96, whose wells it numbers along the rows."""
_QTOWER_STEP = ("", "number", "scan", "celsius", "hold", "goto", "loops", "rise")
_MOST_STEPS = 100


def read_lightcycler_raw(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    top = grid.find("(?i:SamplePos)") or 0
    table = _melt_segment(grid, top, ("Prog#", "Seg#", "Temp"), options, limits)
    return read_located(table, options, limits)


def read_mxpro_rows(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """A reading a row, with its segment, well and dye."""
    top = grid.find(r"(?i:[^\n]*Ramp/Plateau #)") or 0
    names = ("Segment", "Ramp/Plateau #", "Temperature")
    table = _melt_segment(grid, top, names, options, limits)
    keys = list(map(column_key, table.header))
    if not set(_MXPRO_COLUMNS) <= set(keys):
        raise FileError(f"It lacks one of the columns {listing(_MXPRO_COLUMNS)}.")
    well, dye, cycle, signal, at = map(keys.index, _MXPRO_COLUMNS)
    parsed = table.read([n for n in range(len(keys)) if n not in (signal, at)], options, limits)
    frame = pl.DataFrame(
        {keys[n]: parsed.texts[n].str.strip_chars() for n in (well, dye, cycle)}
        | {keys[n]: parsed.numbers[:, n] for n in (signal, at)},
        nan_to_null=True,
    )
    notes = table.notes
    # A melt in steps reads each step several times. On a ramp, all readings are of one cycle.
    if 1 < frame["cycle #"].n_unique() < len(frame) / len(frame.select("well", "dye").unique()):
        frame = frame.group_by("well", "dye", "cycle #", maintain_order=True).mean()
        notes += ("The readings of each cycle were averaged.",)
    check_parts(len(frame.select("well", "dye").unique()), limits)
    curves = [
        (
            channels.Heading(label_text(str(names[0])) or "", str(names[1])),
            tidy(
                own["temperature"].to_numpy(),
                own["fluorescence"].to_numpy()[None],
                "temperature",
                lambda point: f"reading {point + 1}",
            ),
        )
        for names, own in frame.group_by("well", "dye", maintain_order=True)
    ]
    return [_with_wells(_noting_channels(channels.assemble(curves, "C", limits))).noting(*notes)]


def read_mxpro_blocks(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    return list(map(_with_wells, read_blocks(_MXPRO_BLOCKS, grid, options, limits)))


def _melt_segment(
    grid: CellGrid, top: int, names: Sequence[str], options: ReadOptions, limits: Limits
) -> LocatedTable:
    """Every acquisition of a run is a row. The melt is the segment that spans most degrees.

    `names` are the headers of the two columns that number a segment, and of the temperature.
    """
    header = grid.row(top)
    keys = list(map(column_key, header))
    if not set(map(column_key, names)) <= set(keys):
        raise FileError(f"It lacks one of the columns {listing(names)}.")
    rows, columns = np.arange(top + 1, len(grid)), [keys.index(column_key(n)) for n in names]
    others = [column for column in range(len(header)) if column not in columns]
    numbers = grid.read(rows, len(header), limits, others, options.decimal, header).numbers
    program, segment, temperatures = numbers[:, columns].T
    frame = pl.DataFrame({"program": program, "segment": segment, "at": temperatures})
    at = pl.col("at").fill_nan(None)
    spans = frame.select((at.max() - at.min()).over("program", "segment").fill_null(0)).to_numpy()
    if spans.max() < LEAST_MELT_SPAN:
        raise FileError("It holds amplification cycles, but no melt. Export a run that has one.")
    widest = spans.argmax()
    melt = (program == program[widest]) & (segment == segment[widest])
    notes = () if melt.all() else ("Only the melt was read, and not the run's other segments.",)
    return LocatedTable(grid, rows[melt], len(header), header, [], notes)


def _with_wells(run: Spectra) -> Spectra:
    """So that a plate map fits."""
    wells = pl.Series("well", [_MXPRO_WELLS.get(number) for number in run.samples], pl.String)
    return run if wells.has_nulls() else replace(run, meta=run.meta.with_columns(wells))


def _noting_channels(run: Spectra) -> Spectra:
    return run.noting(channels.channels_note(run)) if run.channels else run


def read_sds(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """The 7900HT has a well a row, in a table of temperatures and then in one of raw data."""
    numbered = grid.find_all(r"\d")
    blocks = np.split(numbered, np.flatnonzero(np.diff(numbered) > 1) + 1)
    check_parts(len(numbered), limits)
    tables = []
    for title in ("temperature", "raw"):
        own = [rows for rows in blocks if len(rows) and title in grid.text(rows[0] - 1).casefold()]
        if len(own) != 1:
            raise FileError(
                "A dissociation curve needs one table of temperatures and one of raw data. "
                "Export it again, for one detector."
            )
        width = max(len(grid.row(row)) for row in own[0].tolist())
        numbers = grid.read_exported(own[0], width, options, limits, pad=True)
        tables.append(([f"{well:g}" for well in numbers[:, 0]], numbers[:, 1:]))
    return [as_melts(tables[0], tables[1], limits)]


def read_qtower(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """A table for each dye, with a well a row and a cycle a column."""
    rows = grid.find_all(rf"[A-P]\d\d?{re.escape(grid.separator)}")
    if not len(rows):
        return read_table(grid, options, limits)  # rearranged, below the instrument's title
    check_parts(len(rows), limits)
    curves = []
    for block in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
        dye, *positions = header = grid.row(int(block[0]) - 1)
        if not positions or not all(map(is_number, positions)):
            raise FileError(f"Above {grid.line(int(block[0]))} the cycles' numbers are missing.")
        at = header_numbers(positions)
        if np.array_equal(at, np.arange(1, len(at) + 1)):
            start, step = _qtower_ramp(grid)
            at = start + step * (at - 1)
        values = grid.read_exported(block, len(header), options, limits, (0,), header)[:, 1:]
        table = tidy(at, values, "temperature", lambda point: f"reading {point + 1}")
        curves += [
            (channels.Heading(grid.row(row)[0], dye), replace(table, values=readings[None]))
            for row, readings in zip(block.tolist(), table.values, strict=True)
        ]
    return [_noting_channels(channels.assemble(curves, "C", limits))]


def _qtower_ramp(grid: CellGrid) -> tuple[float, float]:
    """The first cycle's temperature, and its rise with each cycle, from the step that scans."""
    top = grid.find("TC Protocol") or 0
    for row in range(top + 1, min(top + _MOST_STEPS, len(grid))):
        cells = grid.row(row)
        if cells[0] or len(cells) < len(_QTOWER_STEP):
            break
        step = dict(zip(_QTOWER_STEP, cells, strict=False))
        start, rise = any_number(step["celsius"]), any_number(step["rise"])
        if step["scan"] and abs(rise) > 0 and np.isfinite(start):
            return start, rise
    raise FileError("It holds amplification cycles, but no melt: its scans are at one temperature.")


def read_lightcycler_chart(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """An exported chart has `X` and `A1: name` for each well."""
    table = locate(grid)
    if is_counting([row[0] for row in table.preview]):
        raise FileError("It holds amplification cycles. Export the chart of the melting curves.")
    wells = [cell.partition(": ") for cell in table.header]
    header = ["Temperature" if well in ("X", "x") else well for well, _, _ in wells]
    names = {well: name for well, _, name in wells}
    parts = read_located(replace(table, header=header), options, limits)
    return [with_sample_names(part, [names.get(well) for well in part.samples]) for part in parts]


def read_rotor_gene(grid: CellGrid, options: ReadOptions, limits: Limits) -> list[Spectra]:
    """A table under each title such as `Channel Melt A.Green`, with a tube a row or a column."""
    titles = grid.find_all("Channel ").tolist()
    melts: dict[str, Spectra] = {}
    for top, stop in pairwise([*titles, len(grid)]):
        name = grid.row(top)[0].removeprefix("Channel ")
        if name.startswith(("Melt", "HRM")):
            own = f"{name} ({len(melts) + 1})" if name in melts else name
            melts[own] = _tubes(grid.only(np.arange(top + 1, stop)), options, limits)
    if not melts:
        raise FileError("It is a Rotor-Gene export without a melt. Export the raw melt channel.")
    curves = [
        (channels.Heading(tube, name), Curve(melt.axis.values, values[None]))
        for name, melt in melts.items()
        for tube, values in zip(melt.samples, melt.values, strict=True)
    ]
    run = _noting_channels(channels.assemble(curves, "C", limits))
    names = {tube: name for melt in melts.values() for tube, name in zip(*melt.meta, strict=True)}
    return [with_sample_names(run, [names[tube] for tube in run.samples])]


def _tubes(grid: CellGrid, options: ReadOptions, limits: Limits) -> Spectra:
    """`ID` heads the tubes' numbers, and the page's name those that were typed."""
    if len(grid) < 2 or grid.row(0)[0] != "ID" or len(grid.row(0)) < 2:
        raise FileError("A melt lacks its header, which begins 'ID'. Export the raw data again.")
    header = grid.row(0)
    if is_number(header[1]):
        tubes, names = header[1:], padded(grid.row(1), len(header))[1:]
        table = grid.read_exported(np.arange(2, len(grid)), len(header), options, limits)
        at, values = table[:, 0], table[:, 1:].T
    else:
        rows = np.arange(1, len(grid))
        parsed = grid.read(rows, len(header), limits, (0, 1), options.decimal, header)
        tubes, names = (parsed.texts[column].to_list() for column in (0, 1))
        at, values = header_numbers(header[2:]), parsed.numbers[:, 2:]
    curve = tidy(at, values, "temperature", lambda point: f"reading {point + 1}")
    return Spectra.build(curve.values, Axis(curve.positions), meta={"sample": tubes, "name": names})
