"""Files of two columns that differ only in their readings, as an instrument saves thousands.

The first of a kind is read like any table. The others are checked against it, and their numbers are
cast together. A file that fails any check is left to be read by itself, so nothing is refused here.
"""

import io
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from foldlight_core.base.arrays import Floats
from foldlight_core.base.errors import FileError, InputError
from foldlight_core.base.threads import map_threads, row_blocks
from foldlight_core.data.spectra import Spectra
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.instrument import ratio_unit, runs_one_way
from foldlight_core.readers.tables.by_column import axis_column
from foldlight_core.readers.tables.cells import Mark, decimal_mark, is_name_column
from foldlight_core.readers.tables.grid import CellGrid
from foldlight_core.readers.tables.headers import is_even, is_unit
from foldlight_core.readers.tables.locate import locate
from foldlight_core.readers.tables.preamble import stated_units
from foldlight_core.readers.text import as_utf8
from foldlight_core.readers.vendors.exports import find_export

LARGEST_FILE = 1 << 18
"""Bytes. In a larger file, finding the layout takes no share of the time."""

_FEWEST_FILES = 4
_BLOCK_POINTS = 1 << 16
_LONGEST_HEAD = 8192
_FIRST_READING = re.compile(rb"(?m)^ *[-+]?\d[\d.,eE+-]*[\t;|, ]+[-+]?\.?\d[\d.,eE+-]*[\t;, ]*$")
_ALL_ZEROS = bytes.maketrans(b"123456789", b"000000000")


@dataclass(frozen=True)
class _Text:
    """A file as UTF-8, parted before its first reading."""

    index: int
    head: bytes
    rest: bytes


@dataclass(frozen=True)
class _Template:
    """What the first file of a kind was found to hold."""

    spectrum: Spectra
    head: list[bytes]
    header_line: int | None
    footer: bytes
    delimiter: str
    mark: Mark
    characters: bytes
    """All that its readings may be written with."""
    positions: Floats
    """In the file's order."""


def read_batches(
    contents: Mapping[int, bytes],
    read_one: Callable[[int], list[Spectra]],
    options: ReadOptions,
    limits: Limits,
) -> dict[int, Spectra]:
    """What `read_one` would give for some of these tables of text, by the same keys."""
    kinds: dict[object, list[_Text]] = {}
    for index, content in contents.items():
        text, notes = as_utf8(content, options.encoding)
        if first := _FIRST_READING.search(text, 0, _LONGEST_HEAD):
            head, rest = text[: first.start()], text[first.start() :]
            # Dates and serial numbers above the table differ from file to file.
            kinds.setdefault((head.translate(_ALL_ZEROS), notes), []).append(
                _Text(index, head, rest)
            )
    found: dict[int, Spectra] = {}
    room = limits.values
    for texts in (each for each in kinds.values() if len(each) >= _FEWEST_FILES):
        template = None
        with suppress(InputError):
            template = _template(texts[0], read_one, options, limits)
        if template is None or (room := room - len(texts) * len(template.positions)) < 0:
            continue
        blocks = row_blocks(len(texts), _BLOCK_POINTS // len(template.positions) + 1)
        work = partial(_read_block, template, options, limits)
        for spectra in map_threads(work, (texts[block] for block in blocks)):
            found |= spectra
    return found


def _template(
    first: _Text, read_one: Callable[[int], list[Spectra]], options: ReadOptions, limits: Limits
) -> _Template | None:
    """None unless the file is one spectrum, whose readings are its second column as it stands."""
    text = first.head + first.rest
    table = locate(CellGrid.parse(text))
    lines = table.grid.origins[table.rows].tolist()
    if table.width != 2 or lines[0] != first.head.count(b"\n") or axis_column(table):
        return None
    if is_name_column(table.name(1)) and not table.label(0).is_physical:
        return None  # whether that column holds names or readings depends on them
    parsed = table.read((), options, limits)
    positions, readings = parsed.numbers.T
    # A first line `0,1` may be a header, unless the axis carries it on.
    if not runs_one_way(positions) or (positions[0] == 0 and not is_even(positions)):
        return None
    spectrum, *others = read_one(first.index)
    as_it_stands = np.array_equal(spectrum.values, _ascending(positions, readings[None]))
    if others or spectrum.channels or not as_it_stands or find_export(text):
        return None
    body = b"\n".join(first.rest.split(b"\n")[: len(lines)])
    spacing = bytes(each for each in b"\t " if each in body)
    return _Template(
        spectrum=spectrum,
        head=first.head.split(b"\n"),
        header_line=table.header_line,
        footer=first.rest[len(body) :],
        delimiter=table.grid.delimiter,
        mark=parsed.mark,
        characters=f"0123456789+-eE{parsed.mark}{table.grid.delimiter}".encode() + spacing,
        positions=positions,
    )


def _read_block(
    template: _Template, options: ReadOptions, limits: Limits, texts: list[_Text]
) -> dict[int, Spectra]:
    bodies = {text.index: body for text in texts if (body := _body(template, text, options))}
    grid = CellGrid.parse(b"\n".join(bodies.values()), template.delimiter)
    if len(grid) != len(bodies) * len(template.positions):
        return {}
    try:
        numbers = grid.read(np.arange(len(grid)), 2, limits, mark=template.mark).numbers
    except InputError:
        return {}
    positions, readings = (column.reshape(len(bodies), -1) for column in numbers.T)
    alike = (positions == template.positions).all(axis=1) & np.isfinite(readings).all(axis=1)
    values, model = _ascending(template.positions, readings), template.spectrum
    # Where a unit may mean fractions or percentages, the readings decide.
    ratio = (model.y_unit or "").removeprefix("%")
    scale = ratio_unit(ratio, model.values)
    return {
        index: replace(model, values=values[row : row + 1])
        for row, index in enumerate(bodies)
        if alike[row] and ratio_unit(ratio, values[row]) == scale
    }


def _body(template: _Template, text: _Text, options: ReadOptions) -> bytes | None:
    """The lines of readings, if all around them and all their notation is as in the template."""
    if not text.rest.endswith(template.footer) or not _has_same_head(template, text.head):
        return None
    body = text.rest.removesuffix(template.footer)
    if body.translate(None, template.characters) != b"\n" * (len(template.positions) - 1):
        return None
    if options.decimal or (template.mark == "." and template.delimiter != ";"):
        return body
    rows = (map(str.strip, line.decode().split(template.delimiter)) for line in io.BytesIO(body))
    try:
        return body if decimal_mark(rows, template.delimiter == ";") == template.mark else None
    except FileError:
        return None


def _has_same_head(template: _Template, head: bytes) -> bool:
    """Digits count only in the header, where they name a sample, and in a unit such as `cm-1`."""
    own = b"\n".join(template.head)
    if head != own and stated_units(head) != stated_units(own):
        return False
    for number, lines in enumerate(zip(template.head, head.split(b"\n"), strict=True)):
        if lines[0] != lines[1]:
            cells = template.delimiter.join(map(bytes.decode, lines)).split(template.delimiter)
            if number == template.header_line or any(is_unit(cell.strip('" ')) for cell in cells):
                return False
    return True


def _ascending(positions: Floats, readings: Floats) -> Floats:
    return np.ascontiguousarray(readings if positions[0] < positions[-1] else readings[:, ::-1])
