"""The jobs table as a queue: turns, claims and leases.

`_NEXT` is the whole policy. A claim raises the job's attempt number, and every later write is made
only if that attempt still holds the job. Every job ends in `_end`.
"""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    Connection,
    Update,
    bindparam,
    func,
    literal_column,
    select,
    text,
)

from foldlight_services import folding, objects, search
from foldlight_services.database import Database
from foldlight_services.objects import Actor, Document
from foldlight_services.problems import ProblemError
from foldlight_services.tables import Now, jobs

MAX_LOSSES = 3


@dataclass(frozen=True)
class Claim:
    id: str
    attempt: int
    project: str
    key: str
    lane: str
    losses: int
    worker: str
    spec: Document


class LeaseLostError(Exception):
    """The job was cancelled, or has passed to another attempt."""


# Each project has a line of short jobs and a line of long ones. The line with the fewest jobs
# running goes first, and then the one that was served longest ago. Long lines are passed over while
# this worker has its fill of long jobs, which keeps its last slot for short ones.
_NEXT = """
    WITH lines AS MATERIALIZED (
        SELECT project, is_long
        FROM (SELECT DISTINCT project, is_long FROM jobs WHERE status = 'accepted') AS line
        WHERE NOT is_long OR :max_long > (SELECT count(*) FROM jobs WHERE status = 'running'
            AND is_long AND worker = :own_worker)
        ORDER BY
            (SELECT count(*) FROM jobs WHERE status = 'running'
                AND project = line.project AND is_long = line.is_long),
            (SELECT max(claimed_at) FROM jobs
                WHERE project = line.project AND claimed_long = line.is_long) NULLS FIRST,
            ({first})
    ),
    heads AS MATERIALIZED (SELECT ({first} {lock}) AS id FROM lines AS line)
    SELECT id FROM heads WHERE id IS NOT NULL LIMIT 1
"""
# An index gives the first of a line, so a long line is never sorted. Postgres reads `heads` only as
# far as it must, and so locks one job; a line whose jobs are all being claimed is passed over.
_FIRST_IN_LINE = """
    SELECT id FROM jobs WHERE status = 'accepted'
        AND project = line.project AND is_long = line.is_long
    ORDER BY turn, id LIMIT 1
"""

# Within a line, lanes take turns. A job follows the last of its lane, and a new lane joins the next
# round: were it to join this one, a stream of newcomers could keep the round from ever ending.
_TURN = text("""
    SELECT 1 + coalesce(
        (SELECT max(turn) FROM jobs WHERE status = 'accepted'
            AND project = :owner AND is_long = :long AND lane = :own_lane),
        (SELECT min(turn) FROM jobs WHERE status = 'accepted'
            AND project = :owner AND is_long = :long),
        0)
""").columns(jobs.c.turn).scalar_subquery()  # fmt: skip

# Literals, not parameters, so that the planner knows how rare these rows are.
_WAITING = jobs.c.status == literal_column("'accepted'")
_RUNNING = jobs.c.status == literal_column("'running'")
_CLAIM_COLUMNS = [jobs.c[name] for name in Claim.__dataclass_fields__]
_LEASE_END = Now() + bindparam("lease")
_HANDED_BACK = {
    "status": "accepted",
    "lease_until": None,
    "started_at": None,
    "progress": 0,
    "message": None,
}

_COUNT = select(func.count()).select_from(jobs)
_COUNT_WAITING = _COUNT.where(_WAITING, jobs.c.project == bindparam("owner"))
_ENQUEUE = jobs.insert().values(status="accepted", turn=_TURN)
_UPDATE_HELD = jobs.update().where(
    jobs.c.id == bindparam("job"), jobs.c.attempt == bindparam("held"), _RUNNING
)
_RENEW = _UPDATE_HELD.values(lease_until=_LEASE_END)
_END = (
    jobs.update()
    .where(jobs.c.id == bindparam("job"), jobs.c.finished_at.is_(None))
    .values(lease_until=None, message=None, finished_at=Now())
    .returning(jobs.c.id, jobs.c.project, jobs.c.status)
)
_END_HELD = _END.where(jobs.c.attempt == bindparam("held"), _RUNNING)


def _claiming(lock: str) -> Update:
    next_job = _NEXT.format(first=_FIRST_IN_LINE, lock=lock)
    return (
        jobs.update()
        .where(jobs.c.id == text(next_job).columns(jobs.c.id).scalar_subquery())
        .values(
            status="running",
            attempt=jobs.c.attempt + 1,
            worker=bindparam("own_worker"),
            lease_until=_LEASE_END,
            started_at=Now(),
            claimed_at=Now(),
            claimed_long=jobs.c.is_long,
        )
        .returning(*_CLAIM_COLUMNS)
    )


_CLAIM_EMBEDDED = _claiming("")
_CLAIM_SHARED = _claiming("FOR UPDATE SKIP LOCKED")


def count_waiting(connection: Connection, project: str) -> int:
    return connection.scalar(_COUNT_WAITING, {"owner": project}) or 0


def enqueue(connection: Connection, actor: Actor, spec: Document, lane: str) -> str:
    """Every job starts in its project's short line."""
    job_id = objects.new_id("job")
    fields = {"id": job_id, "project": actor.project, "key": actor.key, "lane": lane, "spec": spec}
    named = {"analysis": spec["analysis"], "dataset": spec["dataset"]}
    line = {"owner": actor.project, "long": False, "own_lane": lane}
    connection.execute(_ENQUEUE, fields | named | line)
    search.add(connection, jobs, actor.project, job_id, folding.lines([spec["analysis"]]))
    return job_id


def claim(database: Database, worker: str, lease_seconds: float, max_long: int) -> Claim | None:
    """Take the job whose turn it is, passing over long ones if this worker has its fill."""
    update = _CLAIM_EMBEDDED if database.embedded else _CLAIM_SHARED
    values = {"own_worker": worker, "lease": lease_seconds, "max_long": max_long}
    with database.write_once() as connection:
        row = connection.execute(update, values).first()
    return None if row is None else Claim(*row)


def renew(
    database: Database,
    held: Claim,
    lease_seconds: float,
    progress: float,
    message: str | None = None,
) -> None:
    with database.write_once() as connection:
        _update(connection, _RENEW, held, lease=lease_seconds, progress=progress, message=message)


def mark_long(database: Database, held: Claim, max_long: int) -> bool:
    """The job has turned out to be long. True if it may run on, which it then does to its end.

    If its worker has its fill of long jobs, it goes to its project's long line instead.
    """
    others = _COUNT.where(
        _RUNNING, jobs.c.is_long, jobs.c.worker == held.worker, jobs.c.id != held.id
    )
    with database.write() as connection:
        if not database.embedded:
            # Jobs that began together get here together, and must count each other.
            connection.execute(select(func.pg_advisory_xact_lock(func.hashtext(held.worker))))
        if (connection.scalar(others) or 0) < max_long:
            _update(connection, _UPDATE_HELD, held, is_long=True)
            return True
        requeue = _UPDATE_HELD.values(**_HANDED_BACK, is_long=True, turn=_TURN)
        _update(connection, requeue, held, owner=held.project, long=True, own_lane=held.lane)
        return False


def hand_back(database: Database, held: Claim) -> None:
    with database.write() as connection:
        _update(connection, _UPDATE_HELD, held, **_HANDED_BACK)


def succeed(connection: Connection, held: Claim, result: Document) -> None:
    """Call it in the transaction that stores the result, which a lost lease then undoes."""
    verdict = result.get("verdict")
    _end_held(connection, held, status="successful", progress=1, result=result, verdict=verdict)
    search.extend(connection, held.id, verdict or "")


def fail(database: Database, held: Claim, problem: ProblemError) -> None:
    with database.write() as connection:
        _end_held(connection, held, status="failed", error=problem.document())


def lose(connection: Connection, held: Claim, cause: str) -> None:
    """An attempt ended with no answer. Try again, unless the job itself seems to be the cause."""
    if held.losses + 1 < MAX_LOSSES:
        _update(connection, _UPDATE_HELD, held, **_HANDED_BACK, losses=held.losses + 1)
    else:
        problem = ProblemError("crashed", f"The job was given up after {MAX_LOSSES} tries. {cause}")
        _end_held(connection, held, status="failed", error=problem.document())


def dismiss(connection: Connection, job_id: str) -> bool:
    """False if the job had ended. A running one loses its lease, so its runner is stopped."""
    return _end(connection, _END, job=job_id, status="dismissed")


def expired(connection: Connection, *, every_lease: bool = False) -> list[Claim]:
    query = select(*_CLAIM_COLUMNS).where(_RUNNING)
    if not every_lease:
        query = query.where(jobs.c.lease_until < Now())
    return [Claim(*row) for row in connection.execute(query.with_for_update(skip_locked=True))]


def backlog(connection: Connection, most: int) -> int:
    return len(connection.scalars(select(jobs.c.id).where(_WAITING).limit(most)).all())


def _end(connection: Connection, update: Update, **values: Any) -> bool:
    ended = connection.execute(update, values).first()
    if ended is not None:
        objects.announce(connection, ended.project, "job.ended", ended.id, ended.status)
    return ended is not None


def _end_held(connection: Connection, held: Claim, **values: Any) -> None:
    if not _end(connection, _END_HELD, job=held.id, held=held.attempt, **values):
        raise LeaseLostError


def _update(connection: Connection, update: Update, held: Claim, **values: Any) -> None:
    if not connection.execute(update, {"job": held.id, "held": held.attempt, **values}).rowcount:
        raise LeaseLostError
