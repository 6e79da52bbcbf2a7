"""What the engine relies on in any store."""

import contextlib
import json
from pathlib import Path

import pytest

from trawl import StateError
from trawl._core.serialise import ITEMS, Record
from trawl._store.keys import fingerprint
from trawl._store.protocol import (
    SEEDING,
    Commit,
    HostState,
    Limits,
    PageResult,
    QueuedRequest,
    State,
)
from trawl._store.sqlite import SqliteDatabase
from trawl._store.store import Store

IDENTITY = {"kind": "a test", "start URLs": "1"}


@pytest.fixture(params=["sqlite", "postgres"])
def open_store(request):
    """Each call closes the store before, and opens the same crawl again."""
    address = request.getfixturevalue("postgres").url if request.param == "postgres" else None
    with contextlib.ExitStack() as stack:

        def opened(identity=IDENTITY, **limits):
            from trawl._store.shared import SharedStore

            stack.close()
            store = (
                SharedStore(address, "test", fresh=False) if address else Store(SqliteDatabase(Path("db")))
            )
            stack.callback(store.close)
            store.begin(identity, Limits(**limits), resuming=store.check(identity))
            return store

        yield opened


def queued(path, host="a.example", **fields):
    return QueuedRequest(fingerprint(url := f"https://{host}/{path}"), host, url, **fields)


def seeded(store, *requests, **fields):
    result = store.commit(Commit(seeds=list(requests), seeded=True, find_hosts=True, room=10, **fields))
    return loaded(result)


def loaded(result):
    return {each.url.rpartition("/")[2]: each for requests in result.loaded.values() for each in requests}


def commit(store, *pages, **fields):
    return store.commit(Commit(list(pages), load={"a.example": []}, **fields))


def done(finished, *children, items=()):
    records = [Record(ITEMS, json.dumps(item)) for item in items]
    return PageResult(finished, State.DONE, children=children, records=records, items=items)


def items(store):
    return [json.loads(record.text) for record in store.reader.records()]


def test_done_children_and_items_are_kept_together_and_outlast_the_process(open_store):
    store = open_store()
    commit(
        store,
        done(seeded(store, queued("start"))["start"], queued("child"), queued("start"), items=[1, "\0é😀"]),
    )
    store = open_store()
    assert list(seeded(store)) == ["child"]
    assert items(store) == [1, "\0é😀"]
    assert store.totals().items == 2
    assert store.totals().pending == 1


def test_a_commit_that_fails_keeps_nothing(open_store):
    store = open_store()
    page = done(seeded(store, queued("start"))["start"], queued("child"))
    page.records = [Record(ITEMS, None)]
    with pytest.raises(StateError):
        commit(store, page)
    assert list(loaded(commit(store))) == ["start"]


def test_an_outcome_counts_once(open_store):
    store = open_store()
    page = done(seeded(store, queued("start"))["start"], items=[1])
    assert [len(commit(store, page).kept) for _ in range(2)] == [1, 0]
    assert items(store) == [1]


def test_an_outcome_from_another_epoch_is_discarded(open_store):
    store = open_store()
    stale = seeded(store, queued("start"))["start"]
    stale.epoch -= 1
    result = commit(store, done(stale, queued("child"), items=[1]))
    assert result.kept == []
    assert items(store) == []
    assert list(loaded(result)) == ["start"]


def test_a_window_is_the_best_of_one_host_that_is_not_in_memory(open_store):
    store = open_store()
    requests = [queued(n, priority=n % 2) for n in range(6)]
    first = seeded(store, *requests, queued("other", "b.example"), window=2)
    assert sorted(first) == ["1", "3", "other"]
    result = store.commit(Commit(load={"a.example": [first["1"].id, first["3"].id]}, window=2))
    assert sorted(loaded(result)) == ["0", "5"]


def test_it_is_drained_only_when_seeded_and_nothing_is_open(open_store):
    store = open_store()
    first = store.commit(Commit(find_hosts=True, room=1))
    assert first.drained is False
    assert list(first.granted) == [SEEDING]
    start = seeded(store, queued("start"))["start"]
    assert not commit(store, PageResult(start, State.PENDING, wait=5)).drained
    assert commit(store, done(start)).drained


def test_waits_and_attempts_pass_to_the_next_run(open_store):
    store = open_store()
    start = seeded(store, queued("start"))["start"]
    start.retries = 2
    commit(store, PageResult(start, State.PENDING, wait=50), host_states={"a.example": HostState(100, 3)})
    result = open_store().commit(Commit(find_hosts=True, room=1))
    assert loaded(result)["start"].retries == 2
    assert loaded(result)["start"].wait == pytest.approx(50, abs=10)
    assert result.granted["a.example"] == (pytest.approx(100, abs=10), 3)


def test_a_depth_waits_until_the_one_before_is_done(open_store):
    store = open_store(by_depth=True)
    starts = seeded(store, queued("one"), queued("two"))
    assert list(loaded(commit(store, done(starts["one"], queued("deep", depth=1, state=State.WAITING))))) == [
        "two"
    ]
    assert list(loaded(commit(store, done(starts["two"])))) == ["deep"]


@pytest.mark.parametrize(("verdict", "fetched_again"), [(State.DONE, False), (State.REDIRECTED, True)])
def test_a_redirect_waits_for_its_target_and_goes_on_only_if_that_was_no_page(
    open_store, verdict, fetched_again
):
    store = open_store()
    requests = seeded(store, queued("old"), queued("new"))
    hop = queued("new", target=requests["new"].key)
    result = commit(store, PageResult(requests["old"], State.REDIRECTED, redirect=hop))
    assert [each.id for each in result.loaded["a.example"]] == [requests["new"].id]
    result = commit(store, PageResult(requests["new"], verdict))
    assert bool(loaded(result)) == fetched_again
    assert result.drained == (not fetched_again)


def test_limits_are_exact(open_store):
    store = open_store(max_pages=2, max_items=3)
    requests = list(seeded(store, *map(queued, range(4))).values())
    result = commit(store, admit=[each.id for each in requests[:3]])
    assert result.admitted == [requests[0].id, requests[1].id]
    assert result.out_of_pages is True
    assert len(loaded(result)) == 2
    assert commit(store, done(requests[0], items=[1, 2]), done(requests[1], items=[3, 4])).out_of_items
    assert items(store) == [1, 2, 3]


def test_failures_can_be_queued_again(open_store):
    store = open_store()
    commit(store, PageResult(seeded(store, queued("start"))["start"], State.FAILED, "dns", "{}"))
    assert store.totals().failures == {"dns": 1}
    assert store.requeue_failures() == 1
    store = open_store()
    assert list(seeded(store)) == ["start"]
    assert store.totals().failures == {}


def test_closing_records_are_added_once(open_store):
    store = open_store()
    for _ in range(2):
        store.close_crawl(lambda reader, complete: [(None, [Record(ITEMS, "1", b"\0blob")])])
    assert list(store.reader.records()) == [Record(ITEMS, "1", b"\0blob")]


def test_another_plans_crawl_is_refused(open_store):
    seeded(open_store(), queued("a"))
    with pytest.raises(StateError, match="unfinished crawl with other start URLs"):
        open_store({**IDENTITY, "start URLs": "2"})
