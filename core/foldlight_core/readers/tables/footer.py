"""Finds the end of a table, above any remarks and statistics."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from foldlight_core.readers.tables.cells import Mark, any_number, is_name_column, is_text
from foldlight_core.readers.tables.headers import find_positions
from foldlight_core.readers.tables.located import PREVIEW_ROWS, padded
from foldlight_core.readers.tables.scan import RowScanner

_TOLERANCE = 1e-3
_STATISTIC = re.compile(r"(?i)(grand |sub)?(totals?|sum|mean|average|avg|median|sd|std|stdev)\W*")
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum)\W*")
_SUMMARY = re.compile(rf"{_STATISTIC.pattern}|(min|max|count|rows|n)\W*|.*:")


class Footer:
    """Tells the rows below a table from its last readings, however faulty those are."""

    def __init__(self, scan: RowScanner, start: int, header: Sequence[str], width: int) -> None:
        self.scan, self.start, self.header, self.width = scan, start, header, width
        first_rows = range(start, min(start + PREVIEW_ROWS, len(scan.grid)))
        named = bool(header) and is_name_column(header[0])
        leads = sum(map(scan.leads_with_number, first_rows))
        self.axis = find_positions(header).columns
        self.side_is_numbers = not named and scan.leads_with_number(start) and leads > 1

    def first_row(self) -> int:
        stop = size = len(self.scan.grid)
        while stop > self.start + 1 and not self._is_whole(stop - 1):
            stop -= 1
        while stop < size and self._is_faulty_readings(stop):
            stop += 1
        return stop

    def _is_whole(self, index: int) -> bool:
        if self.scan.leads_with_number(index) or not self.scan.is_full(index):
            return self.scan.is_full(index)
        misfit = self.side_is_numbers and (
            len(self.scan.row(index)) > self.width or self._is_set_apart(index)
        )
        return not (misfit or self._is_summary(index))

    def _is_set_apart(self, index: int) -> bool:
        """One of a few rows that begin with a word, such as `Tm`, below a blank line."""
        for row in range(index, max(index - PREVIEW_ROWS, self.start), -1):
            if not self.scan.row(row)[0][:1].isalpha():
                break
            if self.scan.grid.follows_blank(row):
                return len(self.axis) < 2
        return False

    def _is_summary(self, index: int) -> bool:
        lead, previous, first = (self.scan.row(row)[0] for row in (index, index - 1, self.start))
        # A table may itself be of samples called `mean` and `sd`, or end with one called `max`.
        if _SUMMARY.fullmatch(first) or not _SUMMARY.fullmatch(lead):
            return False
        if len(self.axis) > 2 and not self.side_is_numbers and self.scan.is_full(index):
            return self._sums_up(index)
        apart = self.scan.grid.follows_blank(index) or _SUMMARY.fullmatch(previous)
        return bool(apart or _STATISTIC.fullmatch(lead) or not self.scan.is_full(index))

    def _sums_up(self, index: int) -> bool:
        """Among spectra a row, a name is no proof: `total` and `SD` are samples too."""
        stop = index
        while _SUMMARY.fullmatch(self.scan.row(stop - 1)[0]):
            stop -= 1
        columns = self.axis[:: len(self.axis) // 5 + 1]

        def readings(row: int) -> list[str]:
            cells = padded(self.scan.row(row), self.width)
            return [cells[column] for column in columns]

        if self.scan.grid.follows_blank(stop) or len(set(readings(index))) == 1:
            return True
        above = list(map(readings, range(self.start, stop)))
        # A spreadsheet's AutoSum takes a header of numbers for one more row.
        positions = [self.header[column] for column in columns]
        is_total = _TOTAL.fullmatch(self.scan.row(index)[0]) is not None
        return _is_statistic(readings(index), above) or (
            is_total and _is_statistic(readings(index), [positions, *above])
        )

    def _is_faulty_readings(self, index: int) -> bool:
        scan, row = self.scan, self.scan.row(index)
        if scan.leads_with_number(index):
            return True
        if scan.grid.follows_blank(index) or self._is_summary(index):
            return False
        if len(row) == self.width > 2 and all(row) and scan.grid.delimiter != " ":
            return True
        if not scan.numbers(index):
            return False
        if self.side_is_numbers:
            return not row[0][:1].isalpha() and not row[0].startswith("#")
        return sum(map(is_text, row[1:])) <= sum(map(is_text, scan.row(self.start)[1:]))


def _is_statistic(cells: Sequence[str], rows: Iterable[Sequence[str]]) -> bool:
    """Whether the cells are the rows' sum, centre, spread or extreme, to their last digit."""
    mark: Mark = "," if any("," in cell and "." not in cell for cell in cells) else "."
    *measured, claimed = ([any_number(cell, mark) for cell in row] for row in (*rows, cells))
    values = np.ma.masked_invalid(measured)
    decimals = max(len(cell.partition(mark)[2]) for cell in cells)
    slack = 10.0**-decimals + _TOLERANCE * np.abs(claimed)
    centres = [values.sum(0), values.mean(0), np.ma.masked_invalid(np.median(measured, 0))]
    others = [values.std(0), values.std(0, ddof=1), values.min(0), values.max(0)]
    return any(
        not (np.abs(each.filled(np.inf) - claimed) > slack).any() for each in centres + others
    )
