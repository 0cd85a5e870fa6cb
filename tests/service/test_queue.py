import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest

from foldlight_services import blobs, formats, jobs, queue, sweeper
from foldlight_services.objects import Actor
from foldlight_services.workspace import Workspace
from foldlight_worker.slot import Slot

SPEC = {"analysis": "preprocess", "dataset": "ds"}


def enqueue(database, count, project="a", lane="small"):
    with database.write() as connection:
        return [queue.enqueue(connection, Actor("key", project), SPEC, lane) for _ in range(count)]


def claim(database, lease=60, worker="w"):
    return queue.claim(database, worker, lease, max_long=1)


def test_each_job_is_claimed_once(database):
    waiting = enqueue(database, 40)
    with ThreadPoolExecutor(4) as pool:
        claims = list(pool.map(lambda _: claim(database), range(45)))
    assert sorted(held.id for held in claims if held) == waiting


def finish(database, held):
    with database.write() as connection:
        queue.succeed(connection, held, {})


def test_a_backlog_does_not_hold_up_another_project_or_lane(database):
    enqueue(database, 50)
    for _ in range(10):
        finish(database, claim(database))
    latecomers = {*enqueue(database, 2, project="b"), *enqueue(database, 2, lane="other")}
    assert latecomers < {claim(database).id for _ in range(9)}


def test_a_worker_keeps_a_slot_from_long_jobs(database):
    enqueue(database, 2, lane="big")
    first, second = claim(database), claim(database)
    assert queue.mark_long(database, first, max_long=1)
    assert not queue.mark_long(database, second, max_long=1)
    assert claim(database) is None
    short = enqueue(database, 1)
    assert [claim(database).id] == short
    assert claim(database, worker="idle").id == second.id


def test_only_the_attempt_that_holds_the_lease_stores_a_result(database):
    enqueue(database, 1)
    stale = claim(database, lease=-1)
    sweeper.requeue_expired(database)
    fresh = claim(database)
    with pytest.raises(queue.LeaseLostError), database.write() as connection:
        queue.succeed(connection, stale, {})
    with database.write() as connection:
        queue.succeed(connection, fresh, {})
    assert jobs.cancel(database, Actor("key", "a"), fresh.id)["status"] == "successful"


def test_a_late_attempt_leaves_the_stored_tables_alone(database, settings, tmp_path):
    slot = Slot(settings, database, Workspace(settings, database), "w", lambda: False)

    def store(held, table):
        tables = [formats.write_bytes(table, tmp_path, "table", "fits")]
        slot._store(held, {"head": {}, "tables": tables, "model": None, "dataset": None})

    enqueue(database, 1)
    stale = claim(database, lease=-1)
    sweeper.requeue_expired(database)
    store(claim(database), b"fresh")
    with pytest.raises(queue.LeaseLostError):
        store(stale, b"stale")
    with database.read() as connection:
        (table,) = blobs.of(connection, stale.id, "table")
    assert blobs.read(database, table["sha256"]) == b"fresh"


@pytest.mark.parametrize("settings", ["sqlite"], indirect=True)
def test_a_machine_that_slept_keeps_its_running_jobs(database, settings, monkeypatch):
    enqueue(database, 2)
    held, swept = claim(database, lease=-1), threading.Event()
    dispatcher = SimpleNamespace(pending=swept.set)
    clock = SimpleNamespace(time=itertools.count(step=3600).__next__, monotonic=time.monotonic)
    monkeypatch.setattr(sweeper, "time", clock)
    with closing(sweeper.Sweeper(database, dispatcher, settings)):
        assert swept.wait(60)
    queue.renew(database, held, 60, 0.5)
    assert jobs.get(database, "a", held.id)["progress"] == 0.5


def test_a_job_is_given_up_after_three_lost_leases_but_not_for_being_handed_back(database):
    (job_id,) = enqueue(database, 1)
    for _ in range(5):
        queue.hand_back(database, claim(database))
    statuses = []
    for _ in range(3):
        claim(database, lease=-1)
        sweeper.requeue_expired(database)
        statuses.append(jobs.get(database, "a", job_id)["status"])
    assert statuses == ["accepted", "accepted", "failed"]


@pytest.mark.parametrize("settings", ["postgres"], indirect=True)
def test_a_line_whose_job_is_being_claimed_is_passed_over(database):
    first, second, third = (enqueue(database, 1, project)[0] for project in "abc")
    with database.write() as slow:
        values = {"own_worker": "slow", "lease": 60, "max_long": 1}
        assert slow.execute(queue._CLAIM_SHARED, values).one().id == first
        assert [claim(database).id, claim(database).id] == [second, third]
        assert claim(database) is None
