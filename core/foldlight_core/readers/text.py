"""Bytes into text."""

import codecs
import re

import chardet

_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-32 cp1252 cp1250 cp1251 cp932 gb18030"
# Readings say nothing of the language, and would drown the few words that do.
_READINGS = re.compile(rb"[-+\d.,;\t\r\n ]{8,}")


def as_utf8(content: bytes, encoding: str | None = None) -> tuple[bytes, tuple[str, ...]]:
    """UTF-8 with `\\n` for line ends, and a note of any other encoding. ASCII is not decoded."""
    notes: tuple[str, ...] = ()
    if encoding or not content.isascii():
        words = _READINGS.sub(b" ", content)
        guess = chardet.detect(words, max_bytes=len(words), include_encodings=_ENCODINGS.split())
        encoding = encoding or guess["encoding"] or "utf-8"
        content = content.decode(encoding, "replace").removeprefix("\ufeff").encode()
        if not codecs.lookup(encoding).name.startswith("utf-8"):
            notes = (f"The text was read as {encoding}; if names look wrong, set 'encoding'.",)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return content, notes


def opening(content: bytes, size: int = 4096) -> bytes:
    """The start of a text file, with its ASCII readable in any encoding, for recognising it."""
    return content[:size].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
