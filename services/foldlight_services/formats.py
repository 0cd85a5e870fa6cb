"""How datasets, results and models are laid out as blobs, and read back."""

import hashlib
import io
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import orjson
import polars as pl

from foldlight_core.base.arrays import Floats
from foldlight_core.base.threads import map_threads
from foldlight_core.data import packing
from foldlight_core.data.spectra import Outline, Spectra, column_key
from foldlight_core.learning.serving.artifact import Artifact
from foldlight_core.results.figures import Figure
from foldlight_core.results.result import Result
from foldlight_services import folding
from foldlight_services.handover import BlobFile, Document, NewDataset, NewModel, StoredBlob
from foldlight_services.settings import MIB

if TYPE_CHECKING:
    from foldlight_services.database import Database

SMALL_BYTES = 8 * MIB
"""The most stored content that the gateway works on itself, outside a supervised subprocess."""


@dataclass(frozen=True)
class Part:
    """A blob's content, in memory or in a file."""

    role: str
    name: str
    source: bytes | Path

    def content(self) -> bytes:
        return self.source if isinstance(self.source, bytes) else self.source.read_bytes()

    def table(self) -> pl.DataFrame:
        return self._table

    def outline(self) -> Outline:
        return self._outline

    @cached_property
    def _table(self) -> pl.DataFrame:
        return packing.table_from_bytes(self.content())

    @cached_property
    def _outline(self) -> Outline:
        document = packing.unpack(self.content())
        if isinstance(document["rows"], int):
            document["rows"] = np.arange(document["rows"])
        return packing.outline_from_document(document)

    def matrix(self) -> Floats:
        if isinstance(self.source, bytes):
            return np.asarray(np.load(io.BytesIO(self.source), allow_pickle=False))
        return np.asarray(np.load(self.source, mmap_mode="r", allow_pickle=False))


def parts_of(files: Sequence[BlobFile]) -> list[Part]:
    return [Part(file["role"], file["name"], Path(file["path"])) for file in files]


def read_if_small(database: "Database", stored: Sequence[StoredBlob]) -> list[Part] | None:
    if sum(blob["size"] for blob in stored) > SMALL_BYTES:
        return None
    parts = []
    for blob in stored:
        read = _read_recent if blob["role"] == "outline" and blob["size"] < MIB // 4 else _read
        parts.append(read(database, blob["role"], blob["name"], blob["sha256"]))
    # Arrow may store a repeated text once, and then the blob is far smaller than its table.
    tables = [part.table() for part in parts if part.role == "table"]
    tables += [part.outline().meta for part in parts if part.role == "outline"]
    return parts if sum(table.estimated_size() for table in tables) <= SMALL_BYTES else None


def _read(database: "Database", role: str, name: str, sha256: str) -> Part:
    # Only here, since parsers and runners load no SQL library.
    from foldlight_services import blobs

    return Part(role, name, blobs.read(database, sha256))


_read_recent = lru_cache(maxsize=8)(_read)
"""Jobs tend to be submitted in runs on one dataset."""


def write_bytes(content: bytes, folder: Path, role: str, name: str = "") -> BlobFile:
    return _write([content], folder, role, name)


def _write(pieces: Sequence[bytes | memoryview], folder: Path, role: str, name: str) -> BlobFile:
    digest, size = hashlib.sha256(), sum(map(len, pieces))
    with tempfile.NamedTemporaryFile(dir=folder, delete=False) as file:

        def hand_to(take: Callable[[bytes | memoryview], object]) -> None:
            for piece in pieces:
                take(piece)

        takers: list[Callable[[bytes | memoryview], object]] = [digest.update, file.write]
        if size > SMALL_BYTES:
            map_threads(hand_to, takers)
        else:
            for take in takers:
                hand_to(take)
    return BlobFile(role=role, name=name, sha256=digest.hexdigest(), path=file.name, size=size)


def write_dataset(spectra: Outline, folder: Path) -> NewDataset:
    """The outline in one small blob, and each matrix as `.npy`, which can be memory-mapped.

    A bare outline is that of a correction, which shares its parent's matrices.
    """
    spectra = replace(spectra, rows=np.arange(spectra.n_spectra))
    files = [write_bytes(_packed_outline(spectra), folder, "outline")]
    channels = spectra.channels if isinstance(spectra, Spectra) else {}
    if isinstance(spectra, Spectra):
        files.append(_write_matrix(spectra.values, folder, "values", ""))
        files += [_write_matrix(each, folder, "channel", name) for name, each in channels.items()]
    described = ("name", "technique", "y_unit", "channel", "n_spectra", "n_points", "notes")
    description = {name: getattr(spectra, name) for name in described} | {
        "axes": [
            {
                "unit": axis.unit,
                "min": axis.values[0],
                "max": axis.values[-1],
                "n_points": len(axis),
            }
            for axis in spectra.axes
        ],
        "columns": spectra.meta.columns,
        "channels": list(channels),
        "acquisition": spectra.acquisition,
    }
    named = [column for column in spectra.meta if column_key(column.name) in ("sample", "file")]
    return NewDataset(
        description=orjson.loads(packing.to_json(description)),
        files=files,
        samples=folding.lines(
            text for column in named for text in column.cast(pl.String).to_list()
        ),
    )


def _packed_outline(outline: Outline) -> bytes:
    """Compressed, since each correction stores the metadata anew."""
    meta = io.BytesIO()
    # A large table is left as it is, so that a small blob is always safe to open in the gateway.
    small = outline.meta.estimated_size() <= SMALL_BYTES
    outline.meta.write_ipc(meta, compression="zstd" if small else "uncompressed")
    document = packing.outline_to_document(replace(outline, meta=pl.DataFrame()))
    if small and outline.rows.nbytes <= SMALL_BYTES:
        # Stored rows always count from 0.
        document["rows"] = outline.n_spectra
    return packing.pack(document | {"meta": np.frombuffer(meta.getvalue(), np.uint8)})


def read_dataset(files: Sequence[BlobFile]) -> Spectra:
    return dataset_of(parts_of(files))


def dataset_of(parts: Sequence[Part]) -> Spectra:
    by_role = {part.role: part for part in parts}
    channels = {part.name: part.matrix() for part in parts if part.role == "channel"}
    return packing.fill_outline(by_role["outline"].outline(), by_role["values"].matrix(), channels)


def result_of(head: Document, tables: Sequence[Part]) -> Result:
    linked = {name for name, entry in head["tables"].items() if entry["linked"]}
    return Result(
        **{name: head[name] for name in ("verdict", "summary", "notes")},
        analysis=head["provenance"]["spec"]["analysis"],
        units=head.get("units", {}),
        figures=[Figure.model_validate(figure) for figure in head["figures"]],
        tables={part.name: part.table() for part in tables if part.name not in linked},
        linked_tables={part.name: part.table() for part in tables if part.name in linked},
    )


def write_model(artifact: Artifact, folder: Path) -> NewModel:
    return NewModel(
        kind=artifact.model.kind,
        card=orjson.loads(packing.to_json(artifact.card)),
        file=write_bytes(artifact.to_file(), folder, "artifact"),
    )


def _write_matrix(matrix: Floats, folder: Path, role: str, name: str) -> BlobFile:
    """What `np.save` writes, but hashed from memory."""
    matrix, header = np.ascontiguousarray(matrix, np.float64), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(matrix))
    return _write([header.getvalue(), matrix.ravel().view(np.uint8).data], folder, role, name)
