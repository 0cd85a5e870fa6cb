import os
import random
import threading
from pathlib import Path

import pytest
from sqlalchemy import select

from foldlight_services import blobs, formats
from foldlight_services.problems import ProblemError
from foldlight_services.tables import blob_chunks, blob_uses
from foldlight_services.workspace import Workspace


def attach(database, folder, owner, content):
    file = formats.write_bytes(content, folder, "file")
    with database.write() as connection:
        blobs.attach(connection, owner, [file])
    return file["sha256"]


def detach(database, owner):
    with database.write() as connection:
        connection.execute(blob_uses.delete().filter_by(owner=owner))


@pytest.mark.parametrize("size", [0, 1, blobs.CHUNK_BYTES, blobs.CHUNK_BYTES + 1])
def test_content_comes_back_whole(database, tmp_path, size):
    content = random.Random(size).randbytes(size)
    assert blobs.read(database, attach(database, tmp_path, "a", content)) == content


def test_damaged_content_is_never_served(database, tmp_path):
    sha256 = attach(database, tmp_path, "a", b"1.0")
    with database.write() as connection:
        connection.execute(blob_chunks.update().values(content=b"7.0"))
    with pytest.raises(ProblemError, match="damaged"):
        blobs.read(database, sha256)


def test_only_unused_content_is_collected(database, tmp_path):
    for owner, content in [("a", b"shared"), ("b", b"shared"), ("c", b"alone")]:
        attach(database, tmp_path, owner, content)
    detach(database, "a")
    detach(database, "c")
    blobs.collect(database)
    with database.read() as connection:
        assert connection.scalars(select(blob_chunks.c.content)).all() == [b"shared"]


def test_collection_never_takes_content_that_is_being_used_again(database, tmp_path):
    done = threading.Event()

    def collect():
        while not done.wait(0.001):
            blobs.collect(database)

    collector = threading.Thread(target=collect)
    collector.start()
    try:
        for _ in range(100):
            assert blobs.read(database, attach(database, tmp_path, "a", b"again")) == b"again"
            detach(database, "a")
    finally:
        done.set()
        collector.join()


def test_a_disk_without_hard_links_only_goes_without_the_cache(database, settings, monkeypatch):
    def refuse(source, _):
        raise PermissionError if source.exists() else FileNotFoundError

    monkeypatch.setattr(os, "link", refuse)
    workspace = Workspace(settings, database)
    with workspace.scratch() as folder:
        blob = {"role": "file", "name": "", "sha256": attach(database, folder, "a", b"1.0")}
        assert Path(workspace.fetch(blob, folder)["path"]).read_bytes() == b"1.0"


def test_the_cache_stays_bounded_and_spares_files_in_use(database, settings, tmp_path):
    workspace = Workspace(settings.model_copy(update={"cache_mb": 1}), database)
    contents = [bytes([number]) * 400_000 for number in range(5)]
    with workspace.scratch() as folder:
        for owner, content in enumerate(contents):
            sha256 = attach(database, tmp_path, str(owner), content)
            workspace.fetch({"role": "file", "name": "", "sha256": sha256}, folder)
        assert sorted(path.read_bytes() for path in folder.iterdir()) == contents
    assert len(list((settings.data_dir / "cache").iterdir())) == 2
