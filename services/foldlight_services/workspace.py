"""This machine's disk: scratch folders, and a bounded cache of blobs. Nothing here needs backup."""

import hashlib
import logging
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from cachetools import LRUCache
from filelock import FileLock, Timeout
from xxhash import xxh3_128

from foldlight_services import blobs
from foldlight_services.database import OUTAGES, Database
from foldlight_services.handover import Blob, BlobFile
from foldlight_services.settings import MIB, Settings

_log = logging.getLogger(__name__)
_MOST_CHECKSUMS = 10_000
_BLOCK_BYTES = MIB // 2
_WORTH_KEEPING_BYTES = MIB
_RESERVE_BYTES = 4 * MIB
"""Kept beside SQLite for a full disk, since deleting is a write too."""


class Workspace:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._cache_bytes = settings.cache_mb * MIB
        self._added_bytes = self._cache_bytes
        self._cache, self._scratches = settings.data_dir / "cache", settings.data_dir / "scratch"
        self._reserve = settings.data_dir / "reserve"
        self._making_scratch = threading.Lock()
        self._checksums: LRUCache[str, bytes] = LRUCache(_MOST_CHECKSUMS)
        self._checksums_lock = threading.Lock()
        for folder in (settings.data_dir, self._cache):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._make_scratch()
        self._keep_reserve()
        threading.Thread(target=self._prune, args=(settings.collect_seconds,), daemon=True).start()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with self._making_scratch:
            if not self._scratch.is_dir():
                self._make_scratch()
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def fetch(self, blob: Blob, folder: Path) -> BlobFile:
        """The blob as a file in a scratch folder: a hard link, which eviction cannot take away.

        Its content is checked every time, and a copy that has changed is fetched anew.
        """
        sha256 = blob["sha256"]
        path = folder / sha256
        if not self._link_cached(sha256, path):
            self._download(sha256, path)
        size = path.stat().st_size
        return BlobFile(
            role=blob["role"], name=blob["name"], sha256=sha256, path=str(path), size=size
        )

    def keep(self, files: Iterable[BlobFile]) -> None:
        """Cache files that have just been stored, so that their first use reads no database."""
        for file in files:
            # A copy that may never be used must not take the room that the database needs.
            if file["size"] > _WORTH_KEEPING_BYTES and self._free_bytes() > self._cache_bytes:
                self._add(file["sha256"], Path(file["path"]))

    def forget_deleted(self, hashes: Sequence[str]) -> None:
        """Drop the cached copies of those that the database no longer has."""
        for sha256 in blobs.absent(self._database, hashes):
            (self._cache / sha256).unlink(missing_ok=True)

    @contextmanager
    def room_to_delete(self) -> Iterator[None]:
        """On a disk that is nearly full, give up the reserve while inside."""
        if self._free_bytes() < _RESERVE_BYTES:
            self._reserve.unlink(missing_ok=True)
        try:
            yield
        finally:
            self._keep_reserve()

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._reserve.parent).free

    def _keep_reserve(self) -> None:
        if self._database.embedded:
            with suppress(OSError), self._reserve.open("ab") as file:
                # Random, since a file system that compresses would keep no room for zeros.
                file.write(os.urandom(max(0, _RESERVE_BYTES - file.tell())))

    def _make_scratch(self) -> None:
        self._scratches.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self._scratches / "lock"):
            _remove_abandoned(self._scratches)
            self._scratch = Path(tempfile.mkdtemp(dir=self._scratches))
            self._alive = FileLock(self._scratch / "alive", thread_local=False)
            self._alive.acquire()

    def _prune(self, seconds: float) -> None:
        """Follow what is deleted through other machines."""
        while True:
            time.sleep(seconds)
            with suppress(OSError, *OUTAGES):
                self.forget_deleted([path.name for path in self._cache.glob("*")])

    def _link_cached(self, sha256: str, path: Path) -> bool:
        with suppress(FileNotFoundError):
            with suppress(FileExistsError):
                os.link(self._cache / sha256, path)
            os.utime(path)
            if self._is_intact(sha256, path):
                return True
            _log.warning("the cached copy of %s is damaged, and is replaced", sha256)
            path.unlink()
            (self._cache / sha256).unlink()
        return False

    def _is_intact(self, sha256: str, path: Path) -> bool:
        """Content that has once matched its hash is known by a checksum, which is much faster."""
        with self._checksums_lock:
            known = self._checksums.get(sha256)
        checksum, digest = xxh3_128(), hashlib.sha256()
        with path.open("rb", buffering=0) as file:
            for block in iter(partial(file.read, _BLOCK_BYTES), b""):
                checksum.update(block)
                if known is None:
                    digest.update(block)
        if known is not None:
            return checksum.digest() == known
        if digest.hexdigest() != sha256:
            return False
        with self._checksums_lock:
            self._checksums[sha256] = checksum.digest()
        return True

    def _download(self, sha256: str, path: Path) -> None:
        with path.open("wb") as file:
            file.writelines(blobs.chunks(self._database, sha256))
        self._add(sha256, path)

    def _add(self, sha256: str, path: Path) -> None:
        # Anyone may remove the cache at any time, and some file systems have no hard links.
        with suppress(OSError):
            self._cache.mkdir(mode=0o700, exist_ok=True)
            os.link(path, self._cache / sha256)
        self._added_bytes += path.stat().st_size
        if self._added_bytes > self._cache_bytes / 20:
            self._added_bytes = 0
            self._evict()

    def _evict(self) -> None:
        entries = []
        for path in self._cache.glob("*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime, status.st_size, path))
        kept = 0
        for _, size, path in sorted(entries, reverse=True):
            kept += size
            if kept > self._cache_bytes:
                path.unlink(missing_ok=True)


def _remove_abandoned(scratch: Path) -> None:
    """Clear up after processes that have ended: only a live one holds its folder's lock."""
    for alive in scratch.glob("*/alive"):
        with suppress(Timeout), FileLock(alive, timeout=0):
            shutil.rmtree(alive.parent, ignore_errors=True)
