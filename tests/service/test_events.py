from concurrent.futures import ThreadPoolExecutor

from foldlight_services import events, objects, schema, tables
from foldlight_services.database import Database
from foldlight_services.settings import Settings
from tests.support.api import WAIT, ok
from tests.support.workloads import PLATE, problem, start_endless


def page(user, headers=None, **params):
    return ok(user.http.get("/v1/events", params=params, headers=headers))


def test_a_project_is_followed_from_the_start_or_from_now(user):
    assert page(user) == {"items": [], "cursor": "start"}
    dataset = user.upload(PLATE)["id"]
    done = user.wait(user.submit("preprocess", dataset))["id"]
    now = page(user, after="now")
    cancelled = start_endless(user)["id"]
    user.http.post(f"/v1/jobs/{cancelled}/cancel")
    whole = page(user)["items"]
    assert (whole[0]["type"], whole[0]["object"], now["items"]) == ("dataset.created", dataset, [])
    ended = [(each["object"], each["status"]) for each in page(user, type="job.ended")["items"]]
    assert ended == [(done, "successful"), (cancelled, "dismissed")]
    assert page(user, after=now["cursor"])["items"] == whole[-3:]
    paged, cursor = [], "start"
    while (part := page(user, after=cursor, page_size=2))["items"]:
        paged, cursor = paged + part["items"], part["cursor"]
    assert (paged, part["cursor"]) == (whole, cursor)


def test_a_long_poll_ends_with_the_first_event_of_its_type(user):
    with ThreadPoolExecutor(1) as pool:
        poll = pool.submit(page, user, WAIT, type="job.ended")
        job = user.submit("preprocess", user.upload(PLATE)["id"])
        assert [each["object"] for each in poll.result()["items"]] == [job["id"]]


def test_another_projects_cursor_is_refused(api, user):
    api.upload(PLATE)
    cursor = page(api, after="now")["cursor"]
    problem(user.http.get("/v1/events", params={"after": cursor}), 422, "invalid-input")


def test_an_event_that_commits_late_is_not_skipped(postgres, tmp_path):
    database = Database(Settings(data_dir=tmp_path, database_url=postgres.new_database()))
    schema.migrate(database)
    with database.write() as slow:
        event = {"id": objects.new_id("event"), "project": "lab", "type": "job.ended"}
        slow.execute(tables.events.insert(), event | {"object": "written first"})
        with database.write() as quick:
            objects.announce(quick, "lab", "job.ended", "committed first")
        first, place = events.after(database, events.locate(database, "lab", None), (), 10)
        assert events.quiet(database, [place]) == {place}
    assert events.quiet(database, [place]) == set()
    second, _ = events.after(database, events.locate(database, "lab", place.cursor), (), 10)
    assert [each["object"] for each in first + second] == ["committed first", "written first"]
    database.engine.dispose()
