"""How a text's cells are parted: its delimiter, and its quotes."""

import re
from collections import Counter
from collections.abc import Callable

from foldlight_core.readers.tables.cells import count_numbers, is_number

# Stand-ins for the delimiter, and for a line break inside a cell, once the quotes are gone.
SEPARATOR = "\x1f"
INNER_BREAK = "\x1e"


def delimiter_of_numbers(text: bytes) -> str:
    """The one that leaves most digits in numbers: `650,25;91,5` has two numbers, not three."""

    def digits(rows: list[list[str]]) -> int:
        cells = [cell.strip() for row in rows if len(row) > 1 for cell in row]
        in_numbers = sum(sum(map(str.isdigit, cell)) for cell in cells if is_number(cell))
        return in_numbers - sum(cell in (",", ";", "|") for cell in cells)

    return _best_delimiter(text, "\t;| ,", digits)


def delimiter_of_words(text: bytes) -> str:
    """For a table of text: the one that gives most lines the same width, and spaces last."""

    def agreement(rows: list[list[str]]) -> int:
        return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)

    return _best_delimiter(text, "\t;|," if re.search(b"[\t;|,]", text) else " ", agreement)


def single_spaced(text: bytes) -> bytes:
    text = text.replace(b"\t", b" ")
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    return text.replace(b"\n ", b"\n").replace(b" \n", b"\n").strip(b" ")


def unquoted(text: bytes, delimiter: str) -> bytes:
    """The text without its quotes, with `SEPARATOR` for each delimiter outside them."""
    edge = re.escape(delimiter)
    quoted = rf'"(?<![^{edge}\n =]")((?:[^"]++|"")*+)"(?= *(?:{edge}|\n|\Z))'
    pieces = re.split(quoted.encode(), text)
    own, ours, inner_break = delimiter.encode(), SEPARATOR.encode(), INNER_BREAK.encode()
    # Spreadsheets are kept from respelling a name by writing it as ="007".
    pieces[::2] = [piece.removesuffix(b"=").replace(own, ours) for piece in pieces[::2]]
    pieces[1::2] = [each.replace(b'""', b'"').replace(b"\n", inner_break) for each in pieces[1::2]]
    return b"".join(pieces)


def _best_delimiter(text: bytes, choices: str, merit: Callable[[list[list[str]]], int]) -> str:
    lines = _sample_lines(text)
    sample = b"".join(lines)
    present = [choice for choice in choices if ord(choice) in sample]
    if len(present) < 2:
        return present[0] if present else ","

    def split(line: bytes, delimiter: str) -> list[str]:
        line = single_spaced(line) if delimiter == " " else line
        if b'"' in line:
            line, delimiter = unquoted(line, delimiter), SEPARATOR
        return line.decode(errors="ignore").split(delimiter)

    def lines_of_numbers(delimiter: str) -> int:
        return sum(count_numbers(map(str.strip, split(line, delimiter))) > 1 for line in lines)

    # Spaces also part the cells of a table with tabs, and would cut up a name such as `Sample 1`.
    if {"\t", " "} <= set(present) and 2 * lines_of_numbers("\t") > lines_of_numbers(" "):
        present.remove(" ")
    return max(present, key=lambda choice: merit([split(line, choice) for line in lines]))


def _sample_lines(text: bytes, count: int = 10, length: int = 400) -> list[bytes]:
    """The starts of lines all through the text, so that no preamble or footer decides."""
    starts = {text.rfind(b"\n", 0, len(text) * step // count) + 1 for step in range(count)}
    return [text[start : start + length].partition(b"\n")[0] for start in starts]
