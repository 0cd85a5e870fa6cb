import pytest

from foldlight_services import events, objects, tables
from foldlight_services.objects import Actor, Paging

ACTOR = Actor("key", "lab")
ODD = "it's :name %(x)s 100% \\ µ \0"


def announced(database):
    found, _ = events.after(database, events.locate(database, "lab", None), (), 100)
    return [event["object"] for event in found]


@pytest.mark.parametrize("count", [1, 5, 30])
def test_rows_are_stored_whole_and_in_order(database, count):
    names = [f"{count - number} {ODD}" for number in range(count)]
    with database.write() as connection:
        for name in names:
            objects.record(connection, ACTOR, "dataset.updated", name, name=name)
    assert announced(database) == [name.replace("\0", "\ufffd") for name in names]
    with database.read() as connection:
        rows, _ = objects.page(connection, tables.audit, Paging(), {})
    assert [row["detail"] for row in reversed(rows)] == [{"name": name} for name in names]


def test_rows_of_a_failed_transaction_never_reach_the_next(database):
    def fail():
        with database.write() as connection:
            objects.record(connection, ACTOR, "dataset.created", "undone")
            raise LookupError

    with pytest.raises(LookupError):
        fail()
    with database.write() as connection:
        objects.record(connection, ACTOR, "dataset.created", "kept")
    assert announced(database) == ["kept"]
