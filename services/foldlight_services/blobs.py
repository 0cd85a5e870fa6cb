"""Content-addressed bytes, kept in the database in chunks."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any

from sqlalchemy import Connection, Select, bindparam, exists, or_, select

from foldlight_services.appending import append
from foldlight_services.database import Database, upsert
from foldlight_services.handover import BlobFile as BlobFile
from foldlight_services.handover import StoredBlob as StoredBlob
from foldlight_services.handover import pieces
from foldlight_services.problems import ProblemError
from foldlight_services.tables import blob_chunks, blob_uses, blobs

CHUNK_BYTES = 4 * 2**20
_BATCH = 500


def attach(connection: Connection, owner: str, files: Sequence[BlobFile]) -> None:
    """Store the files for `owner`; content that is already here is stored once."""
    if not files:
        return
    distinct = {file["sha256"]: file for file in files}
    # Every writer takes the same order, so two cannot deadlock.
    ordered = sorted(distinct)
    for start in range(0, len(ordered), _BATCH):
        batch = [distinct[sha256] for sha256 in ordered[start : start + _BATCH]]
        _store_chunks(connection, _reserve(connection, batch))
    for position, file in enumerate(files):
        use = {"role": file["role"], "name": file["name"], "sha256": file["sha256"]}
        append(connection, blob_uses, use | {"owner": owner, "position": position})


_HOLD = (
    select(blobs.c.sha256)
    .where(blobs.c.sha256.in_(bindparam("wanted", expanding=True)))
    .with_for_update(read=True, key_share=True)
)


def _reserve(connection: Connection, files: list[BlobFile]) -> list[BlobFile]:
    """The files that are new. The others are locked against collection until the commit."""
    held = set(connection.scalars(_HOLD, {"wanted": [file["sha256"] for file in files]}))
    absent = [file for file in files if file["sha256"] not in held]
    if not absent:
        return []
    insert = upsert(connection, blobs).on_conflict_do_nothing().returning(blobs.c.sha256)
    new = set(connection.scalars(insert, absent))
    return [file for file in absent if file["sha256"] in new]


def _store_chunks(connection: Connection, files: list[BlobFile]) -> None:
    pending, pending_bytes = [], 0
    for file in files:
        for position, content in enumerate(pieces(file, CHUNK_BYTES)):
            pending.append({"sha256": file["sha256"], "position": position, "content": content})
            pending_bytes += len(content)
            if pending_bytes >= CHUNK_BYTES:
                connection.execute(blob_chunks.insert(), pending)
                pending, pending_bytes = [], 0
    if pending:
        connection.execute(blob_chunks.insert(), pending)


@cache
def _uses(roles: tuple[str, ...]) -> Select[Any]:
    """With `or`, since the statement for an `in` is written anew at each call."""
    return (
        select(blob_uses.c.role, blob_uses.c.name, blob_uses.c.sha256, blobs.c.size)
        .join(blobs)
        .where(blob_uses.c.owner == bindparam("owner"))
        .where(or_(*(blob_uses.c.role == role for role in roles)))
        .order_by(blob_uses.c.position)
    )


def of(connection: Connection, owner: str, *roles: str) -> list[StoredBlob]:
    """Ask this before fetching the owner: if that is still there, nothing was missing."""
    rows = connection.execute(_uses(roles), {"owner": owner})
    return [StoredBlob(role=r.role, name=r.name, sha256=r.sha256, size=r.size) for r in rows]


def absent(database: Database, hashes: Sequence[str]) -> set[str]:
    """Those that are not stored."""
    missing = set(hashes)
    with database.read() as connection:
        for start in range(0, len(hashes), _BATCH):
            batch = blobs.c.sha256.in_(hashes[start : start + _BATCH])
            missing.difference_update(connection.scalars(select(blobs.c.sha256).where(batch)))
    return missing


_CHUNK = select(blob_chunks.c.content).where(
    blob_chunks.c.sha256 == bindparam("sha256"), blob_chunks.c.position == bindparam("position")
)


def chunks(database: Database, sha256: str) -> Iterator[bytes]:
    """The content, checked against its hash. A slow reader holds no connection."""
    digest = hashlib.sha256()
    for position in count():
        with database.read() as connection:
            content = connection.scalar(_CHUNK, {"sha256": sha256, "position": position}) or b""
        digest.update(content)
        last = len(content) < CHUNK_BYTES
        if last and digest.hexdigest() != sha256:
            if absent(database, [sha256]):
                raise ProblemError("not-found", "What this needs has just been deleted.")
            raise ProblemError("internal-error", f"Stored content {sha256} is damaged.")
        yield content
        if last:
            return


def read(database: Database, sha256: str) -> bytes:
    return b"".join(chunks(database, sha256))


def collect(database: Database, candidates: Sequence[str] | None = None) -> None:
    """Delete the blobs that nothing uses. A foreign key makes it impossible to take any other."""
    is_unused = ~exists().where(blob_uses.c.sha256 == blobs.c.sha256)
    unused = select(blobs.c.sha256).where(is_unused)
    if candidates is None:
        with database.read() as connection:
            candidates = connection.scalars(unused).all()
    for start in range(0, len(candidates), _BATCH):
        batch = unused.where(blobs.c.sha256.in_(candidates[start : start + _BATCH]))
        with database.write() as connection:
            locked = connection.scalars(batch.with_for_update(skip_locked=True)).all()
            # Asked again, because a writer may have committed just before the lock was taken.
            connection.execute(blobs.delete().where(blobs.c.sha256.in_(locked), is_unused))
