"""Finds the top of a table: its first readings, and its header among the titles."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from foldlight_core.data import units
from foldlight_core.readers.tables.cells import (
    clean_text,
    count_numbers,
    is_missing,
    is_name_column,
    is_number,
    is_text,
)
from foldlight_core.readers.tables.grid import CellGrid
from foldlight_core.readers.tables.headers import (
    are_in_order,
    declares_types,
    describes_samples,
    find_positions,
    is_unit_row,
    regroup,
)
from foldlight_core.readers.tables.located import PREVIEW_ROWS, NoTableError, padded

_MOST_HEADER_ROWS = 4


class RowScanner:
    """Looks at single rows near the ends. A row is full if it has most of the usual numbers."""

    def __init__(self, grid: CellGrid) -> None:
        self.grid = grid
        self.row = grid.row
        self._counts: dict[int, int] = {}
        self.usual = self._usual_count()

    def numbers(self, index: int) -> int:
        if index not in self._counts:
            self._counts[index] = count_numbers(self.row(index))
        return self._counts[index]

    def _usual_count(self) -> int:
        """The count of numbers on the sort of line where most numbers are."""
        if not len(self.grid):
            raise NoTableError("It is empty.")
        longest = int((self.grid.ends - self.grid.starts).argmax())
        samples = 3 if self.grid.raw_width(longest) > 50 else 7
        rows = {longest, *(len(self.grid) * step // samples for step in range(samples))}
        counts = sorted(count for row in rows if (count := self.numbers(row)) > 1)
        if not counts:
            return 2
        return counts[int(np.searchsorted(np.cumsum(counts), sum(counts) / 2))]

    def is_full(self, index: int) -> bool:
        return index < len(self.grid) and self.numbers(index) > max(1, self.usual // 2)

    def leads_with_number(self, index: int) -> bool:
        return index < len(self.grid) and is_number(self.row(index)[0])

    def first_full_row(self) -> int:
        for index in range(len(self.grid)):
            if self.is_full(index) and not self._is_preamble(index):
                return index
        raise NoTableError(
            "It holds no table of numbers: a spectrum needs an axis and readings. If it describes "
            "samples, send it as 'sheet', together with the spectra."
        )

    def _is_preamble(self, index: int) -> bool:
        """A line such as `Range,400,4000`, with the real header still to come."""
        if self.leads_with_number(index) or self.is_full(index + 1):
            return False
        if index + 1 < len(self.grid) and declares_types(self.row(index + 1)):
            return False
        later = range(index + 1, min(index + 30, len(self.grid)))
        before_data = later[: next((n for n, row in enumerate(later) if self.is_full(row)), 0)]
        rows = [self.row(row) for row in before_data if not self.numbers(row)]
        return any(sum(map(is_text, row)) >= self.usual and not is_unit_row(row) for row in rows)

    def margin(self, first: int) -> int:
        """The empty columns to the left of the table."""
        above = [first - 1] if first and sum(map(bool, self.row(first - 1))) > 1 else []
        rows = map(self.row, [*above, *range(first, min(first + 3, len(self.grid)))])
        return min(next(n for n, cell in enumerate([*row, "end"]) if cell) for row in rows)

    def top(self, first: int) -> tuple[int, int | None, list[int]]:
        """The first row of readings, the header's row, and the rows that add to the header."""
        start = first
        while start and self._continues_upward(start - 1, first):
            start -= 1
        above = self._header_rows(start, len(self.row(first)))
        if self._is_numeric_header(first, above):
            below = self.row(first + 1) if first + 1 < len(self.grid) else [""]
            if declares_types(below):
                has_roles = first + 2 < len(self.grid) and not self.numbers(first + 2)
                return first + 2 + has_roles, first, above
            if self.row(first)[0] or not any(map(self._starts_with_axis, above)):
                remarks = self._remarks_below(first)
                return first + 1 + len(remarks), first, remarks + above
            # Numbers that name the columns, as in Origin's row of comments.
            header = next(filter(self._starts_with_axis, above))
            return first + 1, header, [first, *(row for row in above if row != header)]
        if not above:
            return (start if self.leads_with_number(start) else first), None, []
        header = max(above, key=self._merit_as_header)
        beyond = [above[-1] - 1] if above[-1] else []
        over_columns = self._starts_with_axis(header) or is_name_column(self.row(header)[0])
        more = self._conditions_below(start) if over_columns else []
        return start + len(more), header, [r for r in above + beyond + more if r != header]

    def _conditions_below(self, start: int) -> list[int]:
        """Rows such as `Temperature,20,30`, between the header and the first position."""
        rows = range(start, min(start + _MOST_HEADER_ROWS, len(self.grid)))

        def describes(row: int) -> bool:
            return describes_samples(self.row(row)[0]) or is_unit_row(self.row(row))

        found = list(takewhile(describes, rows))
        return found if found and self.leads_with_number(found[-1] + 1) else []

    def _remarks_below(self, header: int) -> list[int]:
        """Rows of units under an axis and, where numbers name the spectra, any rows of text."""
        rows = range(header + 1, min(header + 1 + _MOST_HEADER_ROWS, len(self.grid)))
        texts = list(takewhile(lambda row: not self.numbers(row), rows))
        if texts and self.leads_with_number(texts[-1] + 1):
            return texts
        return list(takewhile(lambda row: is_unit_row(self.row(row)), texts))

    def _continues_upward(self, index: int, first: int) -> bool:
        """A row of readings with too many gaps or faults to count as full."""
        row, numbers = self.row(index), self.numbers(index)
        if numbers and index and self._names_axis(index - 1) and not self.numbers(index - 1):
            return not self._names_axis(index) and len(self.row(index - 1)) > 1
        if self.grid.raw_width(index) != self.grid.raw_width(first):
            return self.leads_with_number(index) and numbers > 1
        if self.leads_with_number(first):
            return self.leads_with_number(index) or bool(numbers and row[0] and is_missing(row[0]))
        pairs = zip(row, self.row(first), strict=False)
        return numbers > 0 and not any(is_text(cell) and is_number(model) for cell, model in pairs)

    def _names_axis(self, index: int) -> bool:
        cells = self.row(index)[:3]
        return any(cell in ("x", "X") or units.read_label(cell).is_axis for cell in cells)

    def _starts_with_axis(self, index: int) -> bool:
        return units.read_label(self.row(index)[0]).is_axis

    def _header_rows(self, start: int, width: int) -> list[int]:
        """The rows of names or units that span the table, nearest first."""
        found: list[int] = []
        widest = max(
            map(self.grid.raw_width, range(start, min(start + PREVIEW_ROWS, len(self.grid))))
        )
        if self.grid.delimiter == " ":
            widest += _MOST_HEADER_ROWS * width  # names may have spaces
        for index in range(start - 1, max(start - 1 - _MOST_HEADER_ROWS, -1), -1):
            row = self.words(index, width)
            filled = sum(map(bool, row))
            if found and self.grid.delimiter != " " and not self._starts_with_axis(index):
                # A spreadsheet pads every row to the width of its title.
                widest = min(widest, max(width, len(self.row(found[-1]))))
            # A header that is one cell too long is still the header, and is refused by its rows.
            most = widest if found or width == 2 else widest + 1
            if len(row) > most and (found or not self._starts_with_axis(index)):
                break  # a title, which is no header of so narrow a table
            if (
                (2 * filled > width and len(row) > 1)
                or (len(row) == width == 2)
                or is_unit_row(row)
                # The name of the axis, merged across its positions.
                or (len(row) == 2 and not row[0] and units.read_label(row[1]).is_spectral)
                # Under several levels of names, pandas gives the axis's name a row of its own.
                or (
                    not found
                    and self.grid.raw_width(index) == width > 2
                    and self._starts_with_axis(index)
                )
            ):
                found.append(index)
            elif found or not row[0].startswith(("#", "-", "=")):
                break
        return found

    def _merit_as_header(self, index: int) -> tuple[bool, bool, bool, int, int]:
        row = self.row(index)
        # `pH,6,7` under a row of names describes the samples, and names no axis.
        is_condition = describes_samples(row[0]) and self.numbers(index) > 0
        names_axis = self._names_axis(index) and not is_condition
        return not is_unit_row(row), names_axis, is_name_column(row[0]), len(set(row)), index

    def _is_numeric_header(self, first: int, above: Sequence[int]) -> bool:
        row = self.row(first)
        if all(map(is_number, row)):
            one_short = (
                first + 1 < len(self.grid) and self.grid.raw_width(first + 1) == len(row) + 1
            )
            sure = len(row) > 2 or not self.leads_with_number(first + 1)
            return one_short and sure and not above and are_in_order(row)
        if not above:
            if self._starts_bare_long_form(first):
                return False
            return not (self.leads_with_number(first) and all(map(_is_reading, row)))
        # Under other text, only an axis makes a header: a row of readings with a fault does not.
        positions = [cell for cell in row if is_number(cell)]
        rows = list(map(self.row, above))
        if is_name_column(row[0]) and not any(map(self._names_axis, above)):
            # Below `name,280 nm,281 nm`, a row that begins `Sample` is a spectrum.
            return not any(is_name_column(each[0]) and find_positions(each).unit for each in rows)
        names = [set(each[1:]) for each in rows]
        unnamed = all(2 * len(each) < len(row) for each in names)
        return unnamed and not is_number(row[0]) and len(positions) > 2 and are_in_order(positions)

    def _starts_bare_long_form(self, first: int) -> bool:
        """Without a header, long form repeats a sample or a position in its next row."""
        row, after = self.row(first), self.row(min(first + 1, len(self.grid) - 1))
        if row == after or not len(row) == len(after) == 3 or not is_text(after[0]):
            return False
        return row[0] == after[0] or row[1] == after[1]

    def words(self, index: int, width: int) -> list[str]:
        """A header's cells, without a comment sign, and whole where spaces are the delimiter."""
        row = list(map(clean_text, self.row(index)))
        if self.grid.delimiter == " ":
            row = regroup(row[1:] if row[0] in ("#", "%") and len(row) > width else row, width)
        elif self.grid.delimiter == "\t" and len(row) > sum(map(bool, row)) == width and row[0]:
            row = list(filter(None, row))  # doubled tabs only line the names up
        if row[0].startswith("#") and not row[0][1:].isdigit():
            row = [cell.lstrip("# ") for cell in row]
        return row

    def aligned(self, header: int | None, start: int) -> tuple[list[str], int]:
        """The header with a cell for each column, and the table's width."""
        rows = range(start, min(start + PREVIEW_ROWS, len(self.grid)))
        if not rows:
            raise NoTableError("It has a header but no readings.")
        raw = Counter(map(self.grid.raw_width, rows)).most_common(1)[0][0]
        width = max(len(self.row(row)) for row in rows if self.grid.raw_width(row) == raw)
        if header is None:
            return [], width
        cells = self.words(header, width)
        if self.grid.raw_width(header) == len(cells) == width - 1:
            # R leaves out the corner above row names, as do matrices written with spaces.
            leads = [self.row(row)[0] for row in rows]
            counted = leads == [str(number + 1) for number in range(len(leads))]
            # Unless `sample` would then head readings: that header has lost its last cell.
            named = all(map(is_text, leads)) and not (
                is_name_column(cells[0]) and all("." in self.row(row)[1] for row in rows)
            )
            if counted or named or all(map(is_number, cells)):
                return ["", *cells], width
        width = max(len(cells), min(width, self.grid.raw_width(header)))
        return padded(cells, width), width


def _is_reading(cell: str) -> bool:
    return is_number(cell) or is_missing(cell)
