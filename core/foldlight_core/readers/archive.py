"""Zip files: unpacked within limits, and told apart from the formats that are zips inside."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import PurePath, PurePosixPath

from foldlight_core.base.errors import FileError, LimitError
from foldlight_core.readers.base import Limits, Source

MAX_NESTING = 3
_SIGNATURES = (b"PK\3\4", b"PK\5\6")
_WORKBOOK_ENTRIES = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_CLUTTER = {"thumbs.db", "desktop.ini"}


def is_zipped_workbook(content: bytes) -> bool:
    """For content that `Unpacker` has passed, so that a zip is known to open."""
    if not content.startswith(_SIGNATURES):
        return False
    return not _WORKBOOK_ENTRIES.isdisjoint(zipfile.ZipFile(io.BytesIO(content)).namelist())


class Unpacker:
    """Opens the zips of one upload, against one allowance of files and bytes."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._files = 0
        self._bytes = 0

    def unpack(self, sources: Sequence[Source]) -> list[Source]:
        return [each for source in sources for each in self._walk(source, depth=0)]

    def _walk(self, source: Source, depth: int) -> Iterator[Source]:
        members = self._members(source) if source.content.startswith(_SIGNATURES) else None
        if members is None:
            self._files += 1
            self._check_count(0)
            yield source
            return
        if depth == MAX_NESTING:
            raise LimitError(f"{source.name}: zips are nested more than {MAX_NESTING} deep.")
        for member in members:
            yield from self._walk(member, depth + 1)

    def _members(self, source: Source) -> list[Source] | None:
        """None for a workbook or NumPy archive, whose size counts all the same."""
        try:
            archive = zipfile.ZipFile(io.BytesIO(source.content))
            entries = [entry for entry in archive.infolist() if _is_data(entry)]
            # `zipfile` never gives more bytes than an entry declares.
            self._bytes += sum(entry.file_size for entry in entries)
            if self._bytes > self._limits.unpacked_bytes:
                raise LimitError(
                    f"{source.name}: the upload unpacks to {self._bytes:,} bytes or more; "
                    f"the limit is {self._limits.unpacked_bytes:,}."
                )
            if not entries:
                raise FileError(f"{source.name}: the zip holds no files.")
            if is_zipped_workbook(source.content) or all(
                e.filename.endswith(".npy") for e in entries
            ):
                return None
            self._check_count(len(entries))
            return [Source(entry.filename, _extract(archive, entry)) for entry in entries]
        except (FileError, LimitError):
            raise
        except Exception as error:
            raise FileError(f"{source.name}: the zip cannot be opened ({error}).") from error

    def _check_count(self, more: int) -> None:
        if self._files + more > self._limits.files:
            raise LimitError(f"The upload has more than {self._limits.files:,} files, the limit.")


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    with archive.open(entry) as stream:
        # An unbounded read would inflate the whole stream before cutting it to its declared size.
        return stream.read(entry.file_size + 1)


def _is_data(entry: zipfile.ZipInfo) -> bool:
    return not (entry.is_dir() or is_clutter(PurePosixPath(entry.filename.replace("\\", "/"))))


def is_clutter(path: PurePath) -> bool:
    """Whether a system, an editor or the folder watcher made the file for itself."""
    hidden = path.name.startswith((".", "~$")) or path.name.casefold() in _CLUTTER
    return hidden or not {"__MACOSX", "foldlight-results"}.isdisjoint(path.parts[:-1])
