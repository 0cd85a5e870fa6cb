"""A table that has been found in a grid, before its layout is known."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from foldlight_core.base.arrays import Ints
from foldlight_core.base.errors import FileError
from foldlight_core.data import units
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.tables.cells import is_number, is_text
from foldlight_core.readers.tables.grid import CellGrid, ParsedRows

PREVIEW_ROWS = 8
_ACCOUNTING = re.compile(r"\(\d+[.,]\d+\)|\d+[.,]\d+-")


class NoTableError(FileError):
    """There are no spectra here at all, which is no fault in a workbook's spare sheet."""


@dataclass(frozen=True)
class LocatedTable:
    grid: CellGrid
    rows: Ints
    width: int
    header: list[str]
    """A cell for each column, or none."""
    other_headers: list[list[str]]
    """Rows of units or of further names."""
    notes: tuple[str, ...] = ()
    header_line: int | None = None
    """The header's index among the file's lines."""

    @cached_property
    def preview(self) -> list[list[str]]:
        return [padded(self.grid.row(row), self.width) for row in self.rows[:PREVIEW_ROWS].tolist()]

    def name(self, column: int) -> str:
        return self.header[column] if self.header else ""

    def label(self, column: int) -> units.Label:
        """What the header says of a column, with the unit from a row of units."""
        own = (units.read_label if column else units.corner_label)(self.name(column))
        for cell in (row[column] for row in self.other_headers if row[column]):
            if not own.stated_unit and units.x_unit(cell):
                joined = units.read_label(f"{self.name(column) or 'x'} ({cell.strip('()[]')})")
                return joined if joined.quantity else own
        return own

    def holds_text(self, column: int) -> bool:
        cells = [row[column] for row in self.preview]
        if is_number(cells[0]) and is_number(cells[-1]):
            return False
        # Such a column is readings, to be refused by its line, and no remark to be left out.
        if any(map(_ACCOUNTING.fullmatch, cells)):
            return False
        return sum(map(is_text, cells)) > sum(map(is_number, cells))

    def read(
        self, texts: Collection[int], options: ReadOptions, limits: Limits, by_row: bool = False
    ) -> ParsedRows:
        mark = options.decimal
        return self.grid.read(self.rows, self.width, limits, texts, mark, self.header, by_row)


def padded(row: list[str], width: int) -> list[str]:
    return (row + [""] * width)[:width]
