"""Lines of cells, from delimited text or a worksheet, and the numbers in a block of them."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from foldlight_core.base.arrays import Floats, Ints, Mask
from foldlight_core.base.errors import FileError
from foldlight_core.base.threads import map_threads, row_blocks
from foldlight_core.readers.base import Limits, ReadOptions
from foldlight_core.readers.tables.cells import Mark, decimal_mark, is_number, to_numbers
from foldlight_core.readers.tables.delimiters import (
    INNER_BREAK,
    SEPARATOR,
    delimiter_of_numbers,
    single_spaced,
    unquoted,
)

_BLOCK_BYTES = 1 << 20
_BLOCK_CELLS = 1 << 17
_SMALL_TEXT = 1 << 15
_SHORT_LINE = 100
_PROBE_CELLS = 50_000
_DECIMAL_COMMA = re.compile(rb",(?<=\d,)\d")


@dataclass(frozen=True)
class ParsedRows:
    """Parsed rows. The columns that were asked for as text are in `texts`."""

    numbers: Floats
    texts: dict[int, pl.Series]
    mark: Mark
    rows: Ints
    """Each row's index in the grid."""


@dataclass(frozen=True, eq=False)
class CellGrid:
    """The lines that are not blank, as spans of one UTF-8 text, since there may be millions."""

    content: bytes
    starts: Ints
    ends: Ints
    origins: Ints
    """Each line's index in the file."""
    delimiter: str
    """The file's own; `separator` is what parts the cells in `content`."""
    separator: str

    @classmethod
    def parse(cls, content: bytes, delimiter: str | None = None) -> Self:
        """From UTF-8 text. By default the numbers in it decide the delimiter."""
        text = content.replace(b"\0", b"").rstrip(b"\x1a")
        delimiter = delimiter or delimiter_of_numbers(text)
        if delimiter == " ":
            text = single_spaced(text)
        if b'"' in text:
            return cls._of(unquoted(text, delimiter), delimiter, SEPARATOR)
        return cls._of(text, delimiter, delimiter)

    @classmethod
    def from_rows(cls, rows: Iterable[Iterable[str]]) -> Self:
        lines = (SEPARATOR.join(row).replace("\n", " ") for row in rows)
        return cls._of("\n".join(lines).encode(), SEPARATOR, SEPARATOR)

    @classmethod
    def _of(cls, content: bytes, delimiter: str, separator: str) -> Self:
        codes = np.frombuffer(content, np.uint8)
        pieces = row_blocks(len(codes) + 1, _BLOCK_BYTES)
        breaks = np.concatenate([np.flatnonzero(codes[p] == ord("\n")) + p.start for p in pieces])
        starts, ends = np.append(0, breaks + 1), np.append(breaks, len(content))
        filled = np.flatnonzero(ends > starts)
        grid = cls(content, starts[filled], ends[filled], filled, delimiter, separator)
        edges = codes[grid.starts], codes[grid.ends - 1]
        plain = [(edge > ord(" ")) & (edge < 128) & (edge != ord(separator)) for edge in edges]
        kept = plain[0] | plain[1]
        for row in np.flatnonzero(~kept).tolist():
            kept[row] = bool(grid.text(row).replace(separator, "").strip())
        filled = filled[kept]
        return cls(content, starts[filled], ends[filled], filled, delimiter, separator)

    def __len__(self) -> int:
        return len(self.origins)

    def text(self, index: int) -> str:
        return self.content[self.starts[index] : self.ends[index]].decode()

    def raw_width(self, index: int) -> int:
        return self.content.count(ord(self.separator), self.starts[index], self.ends[index]) + 1

    def row(self, index: int) -> list[str]:
        """The cells, trimmed, up to the last that is filled."""
        cells = list(
            map(str.strip, self.text(index).replace(INNER_BREAK, " ").split(self.separator))
        )
        while len(cells) > 1 and not cells[-1]:
            cells.pop()
        return cells

    def line(self, index: int) -> str:
        """A row's place as the user's editor counts it: `line 12`."""
        inner = self.content.count(ord(INNER_BREAK), 0, self.starts[index])
        return f"line {self.origins[index] + 1 + inner}"

    def follows_blank(self, index: int) -> bool:
        return bool(index and self.origins[index] > self.origins[index - 1] + 1)

    def initials(self, rows: slice) -> NDArray[np.uint8]:
        """The first byte of each row, to narrow a search."""
        return np.frombuffer(self.content, np.uint8)[self.starts[rows]]

    def find(self, pattern: str, start: int = 0) -> int | None:
        """The first row from `start` on that begins with a regular expression."""
        if start >= len(self):
            return None
        at_start = re.compile(b"(?m)^(?=.)(?:%b)" % pattern.encode())
        for match in at_start.finditer(self.content, int(self.starts[start])):
            row = int(np.searchsorted(self.starts, match.start()))
            if row < len(self) and self.starts[row] == match.start():
                return row
        return None

    def find_all(self, pattern: str) -> Ints:
        """Every row that begins with a regular expression."""
        at_start = re.compile(b"(?m)^(?:%b)" % pattern.encode())
        places = [match.start() for match in at_start.finditer(self.content)]
        return np.flatnonzero(np.isin(self.starts, places))

    def quoted(self, index: int) -> str:
        """The start of a row, for a message."""
        return repr(" ".join(self.row(index)).strip()[:40])

    def only(self, rows: Ints) -> Self:
        return replace(
            self, starts=self.starts[rows], ends=self.ends[rows], origins=self.origins[rows]
        )

    def without_margin(self, columns: int) -> Self:
        margin = self.separator.encode() * columns
        has_margin = [self.content.startswith(margin, start) for start in self.starts.tolist()]
        return replace(self, starts=self.starts + columns * np.array(has_margin))

    def joined(self, rows: Ints) -> bytes:
        """These rows, a line each."""
        starts, ends = self.starts[rows], self.ends[rows]
        gaps = np.flatnonzero(starts[1:] != ends[:-1] + 1)
        runs = zip(starts[np.append(0, gaps + 1)], ends[np.append(gaps, -1)], strict=True)
        return b"\n".join([self.content[start:end] for start, end in runs])

    def cells(self, rows: Ints, width: int, pad: bool = False, cut: bool = False) -> pl.Series:
        """The cells of these rows, one row after another.

        Only `pad` lets a row be short, and only `cut` lets it be long.
        """
        content = self.joined(rows)
        cells, counts = _split(content, self.separator, len(rows))
        if ord(INNER_BREAK) in content:
            cells = cells.str.replace_all(INNER_BREAK, "\n")
        if (counts == width).all():
            return cells
        ends = np.cumsum(counts)
        spare = np.flatnonzero(np.arange(len(cells)) - np.repeat(ends - counts, counts) >= width)
        spilled = spare[(cells.gather(spare).str.strip_chars() != "").to_numpy()]
        wrong = np.zeros(len(counts), bool) if pad else counts < width
        if not cut:
            wrong[np.searchsorted(ends, spilled, side="right")] = True
        if wrong.any():
            raise self._misfit(int(rows[wrong.argmax()]), int(counts[wrong.argmax()]), width)
        places = (ends - counts)[:, None] + np.arange(width)
        places[np.arange(width) >= counts[:, None]] = len(cells)
        return cells.extend_constant("", 1).gather(places.ravel())

    def read(
        self,
        rows: Ints,
        width: int,
        limits: Limits,
        text_columns: Collection[int] = (),
        mark: Mark | None = None,
        header: Sequence[str] = (),
        by_row: bool = False,
        pad: bool = False,
        cut: bool = False,
    ) -> ParsedRows:
        """Parse these rows. Text outside `text_columns` is an error that names its place.

        The numbers are laid out so that spectra need no copy: column by column or, with `by_row`,
        row by row and without a place for the text columns.
        """
        if not len(rows):
            raise FileError("It has a header but no readings.")
        limits.check_values(len(rows) * width)
        numeric = np.ones(width, bool)
        numeric[list(text_columns)] = False
        found_mark = mark or self._mark(rows, numeric)
        kept = np.flatnonzero(numeric) if by_row else np.arange(width)
        columns = as_slice(kept.tolist())
        numbers = np.empty((len(rows), len(kept)), order="C" if by_row else "F")

        def parse(block: slice) -> list[pl.Series]:
            cells = self.cells(rows[block], width, pad, cut)
            flat, words = to_numbers(cells, found_mark, np.tile(numeric, len(cells) // width))
            if len(words):
                row, column = divmod(int(words[0]), width)
                raise self.not_a_number(int(rows[block][row]), column, header)
            numbers[block] = flat.reshape(-1, width)[:, columns]
            # Copied, or a few names would keep the text of the whole block alive.
            return [cells.gather_every(width, column) + "" for column in text_columns]

        blocks = row_blocks(len(rows), _BLOCK_CELLS // width + 1)
        pieces = zip(*map_threads(parse, blocks), strict=True)
        texts = {column: pl.concat(each) for column, each in zip(text_columns, pieces, strict=True)}
        return ParsedRows(numbers, texts, found_mark, rows)

    def read_exported(
        self,
        rows: Ints,
        width: int,
        options: ReadOptions,
        limits: Limits,
        text_columns: Collection[int] = (),
        header: Sequence[str] = (),
        pad: bool = False,
        cut: bool = False,
    ) -> Floats:
        """Instruments write no thousands separators, so any comma in a number is its mark."""
        commas = self.separator != "," and len(rows) and _DECIMAL_COMMA.search(self.joined(rows))
        mark: Mark = options.decimal or ("," if commas else ".")
        return self.read(rows, width, limits, text_columns, mark, header, pad=pad, cut=cut).numbers

    def _misfit(self, index: int, count: int, width: int) -> FileError:
        if count > width:
            cause = "A name may hold the delimiter, or a number a decimal comma: quote such cells"
        elif not any(map(is_number, self.row(index))):
            cause = "It seems to be a remark or a title: delete it, or give each table its own file"
        elif index == len(self) - 1:
            cause = "The file seems to be cut short: export it again, or delete that line"
        else:
            cause = "Fill in the line, with an empty cell for each missing reading, or delete it"
        cells = "is 1 cell" if count == 1 else f"are {count} cells"
        return FileError(
            f"On {self.line(index)} there {cells}, but the table has {width} columns; "
            f"it begins {self.quoted(index)}. {cause}."
        )

    def not_a_number(self, index: int, column: int, header: Sequence[str]) -> FileError:
        name = f" ({header[column][:40]!r})" if header and header[column] else ""
        return FileError(
            f"On {self.line(index)}, column {column + 1}{name} holds "
            f"{self.row(index)[column][:40]!r}, which is not a number. "
            "Correct it, or empty the cell."
        )

    def _mark(self, rows: Ints, numeric: Mask) -> Mark:
        if self.separator == "," or (self.delimiter != ";" and b"," not in self.content):
            return "."
        probe = rows[:: len(rows) * len(numeric) // _PROBE_CELLS + 1].tolist()
        cells = (compress(self.row(row), numeric) for row in probe)
        return decimal_mark(cells, semicolons=self.delimiter == ";")


def as_slice(columns: list[int]) -> slice | list[int]:
    """Ascending columns as a slice, where they adjoin, so that taking them copies nothing."""
    adjoin = columns and columns[-1] - columns[0] + 1 == len(columns)
    return slice(columns[0], columns[-1] + 1) if adjoin else columns


def _split(content: bytes, separator: str, n_lines: int) -> tuple[pl.Series, Ints]:
    """All cells, and how many each line has."""
    if len(content) >= max(_SMALL_TEXT, _SHORT_LINE * n_lines):
        lines = pl.Series(content.decode().split("\n"), dtype=pl.String).str.split(separator)
        return lines.explode(), lines.list.len().to_numpy().astype(np.int64)
    # A string for each short line would cost more than its cells.
    one_line = content.replace(b"\n", separator.encode())
    edges = np.flatnonzero(np.frombuffer(one_line, np.uint8) == ord(separator))
    breaks = np.flatnonzero(np.frombuffer(content, np.uint8)[edges] == ord("\n"))
    counts = np.diff(np.concatenate([[-1], breaks, [len(edges)]]))
    # Waking polars's threads costs more than splitting a small file, and there may be 10,000.
    if len(content) < _SMALL_TEXT:
        return pl.Series(one_line.decode().split(separator), dtype=pl.String), counts
    return pl.Series([one_line.decode()]).str.split(separator)[0], counts
