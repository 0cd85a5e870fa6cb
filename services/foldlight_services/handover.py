"""What subprocesses and the database's side hand to each other, as JSON.

It imports no SQL library, which would add a quarter to every idle parser's memory.
"""

from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict

Document = dict[str, Any]


class Blob(TypedDict):
    """A blob's part in a dataset, result or model. It crosses pipes as JSON."""

    role: str
    name: str
    sha256: str


class StoredBlob(Blob):
    size: int


class BlobFile(StoredBlob):
    path: str
    offset: NotRequired[int]
    """Where it starts in that file. The parts of a form share one, which is faster than many."""


def pieces(file: BlobFile, most_bytes: int) -> Iterator[bytes]:
    with open(file["path"], "rb") as source:  # noqa: PTH123  A Path costs as much as a small read.
        source.seek(file.get("offset", 0))
        for start in range(0, file["size"], most_bytes):
            yield source.read(min(most_bytes, file["size"] - start))


def content(file: BlobFile) -> bytes:
    return b"".join(pieces(file, file["size"] + 1))


class NewDataset(TypedDict):
    description: Document
    files: list[BlobFile]
    samples: str
    """The names in its columns `sample` and `file`, as `folding.lines`."""


class NewModel(TypedDict):
    kind: str
    card: Document
    file: BlobFile
