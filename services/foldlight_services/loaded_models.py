"""Keeps the models that a process used last, since one model is usually applied many times."""

import threading
from collections.abc import Callable
from pathlib import Path

from cachetools import LRUCache

from foldlight_core.learning.serving.artifact import Artifact
from foldlight_services.handover import BlobFile, StoredBlob
from foldlight_services.settings import MIB


class LoadedModels:
    """Holds up to `most_bytes` of models, or one that is larger than that."""

    def __init__(self, most_bytes: int) -> None:
        self._recent: LRUCache[str, tuple[Artifact, int]] = LRUCache(
            most_bytes, getsizeof=lambda entry: min(entry[1], most_bytes)
        )
        self._lock = threading.Lock()

    def get(self, blob: StoredBlob, content: Callable[[], bytes]) -> Artifact:
        with self._lock:
            entry = self._recent.get(blob["sha256"])
        if entry is None:
            entry = Artifact.load(content()), blob["size"] + MIB
            with self._lock:
                self._recent[blob["sha256"]] = entry
        return entry[0]

    def drop_large(self, unless: set[str]) -> None:
        """Let go of a model that fills the whole cache, unless its hash is among those given."""
        with self._lock:
            is_full = self._recent.currsize == self._recent.maxsize
            if is_full and unless.isdisjoint(self._recent):
                self._recent.clear()

    def read(self, file: BlobFile) -> Artifact:
        return self.get(file, Path(file["path"]).read_bytes)
