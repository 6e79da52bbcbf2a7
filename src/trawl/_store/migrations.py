"""Each stored format, and the way from it to the next.

A new database is made in format 1 and then upgraded, so new and migrated databases cannot differ. Each
database fills in `{text}`, `{serial}` and `{blob}` with its own types.
"""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Mapping
from typing import Any

import attrs

from .._core.errors import StateError
from .._core.header_roles import token_of
from .._core.records.counts import Counts
from .._core.records.details import pack, unpack, variant_for
from .._core.records.queued import State
from .._core.serialise import ITEMS, dumps
from .commits import Limits, SpiderData
from .counters import add_counters
from .database import Database, run_over
from .history.items import ItemFilter, read_item
from .history.jobs import Job
from .history.runs import extent_of
from .notes import delete_notes, read_notes, set_notes, set_positions
from .reader import CrawlReader

FORMAT = 3
# Format 2 kept these in a crawl's directory.
OBSOLETE_FILES = ("lock.sqlite3",)

_ITEMS_AT_ONCE = 50
_REQUESTS_AT_ONCE = 1000
_HEADERS = '%"headers"%'
_COLUMNS_WITH_DIGESTS = (
    ("notes", "value"),
    ("jobs", "identity"),
    ("runs", "extent"),
    ("item_history", "extent"),
    ("item_history", "other_extent"),
    ("page_history", "value"),
)

# Users' crawls are stored in these tables, so they must never change.
FORMAT_1 = f"""
CREATE TABLE notes (name {{text}} PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE cookies (name {{text}} PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE memory (key {{text}} PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE requests (
    id {{serial}} PRIMARY KEY,
    key {{text}} NOT NULL UNIQUE,
    host {{text}} NOT NULL,
    url TEXT NOT NULL,
    depth BIGINT NOT NULL,
    priority BIGINT NOT NULL,
    parent TEXT,
    extra TEXT NOT NULL,
    admitted BIGINT NOT NULL,
    target {{text}},
    state BIGINT NOT NULL,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    retries BIGINT NOT NULL DEFAULT 0,
    blocked BIGINT NOT NULL DEFAULT 0,
    crashes BIGINT NOT NULL DEFAULT 0,
    cause TEXT NOT NULL DEFAULT '',
    detail TEXT NOT NULL DEFAULT ''
);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = {State.PENDING};
CREATE INDEX waiting ON requests (depth) WHERE state = {State.WAITING};
CREATE INDEX parked ON requests (target) WHERE state = {State.PARKED};
CREATE INDEX failed ON requests (id) WHERE state = {State.FAILED};
CREATE TABLE skips (key {{text}} PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE records (seq {{serial}} PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob {{blob}});
CREATE TABLE hosts (
    name {{text}} PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
CREATE TABLE workers (
    id {{text}} PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    batch BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{{{{}}}}'
)
"""

# Format 1 had no wait longer than 300 seconds, apart from a host's delay. The column `batch` is renamed so
# that a format 1 worker which was cut off during the upgrade can commit nothing when it comes back.
_TO_2 = """
ALTER TABLE requests ADD COLUMN longest_wait DOUBLE PRECISION NOT NULL DEFAULT 300;
ALTER TABLE requests ADD COLUMN once_key {text};
ALTER TABLE requests ADD COLUMN suspect BIGINT NOT NULL DEFAULT 0;
ALTER TABLE hosts ADD COLUMN longest_wait DOUBLE PRECISION NOT NULL DEFAULT 300;
ALTER TABLE hosts ADD COLUMN probe TEXT NOT NULL DEFAULT '';
ALTER TABLE hosts ADD COLUMN down_since DOUBLE PRECISION;
UPDATE hosts SET longest_wait = delay WHERE delay > longest_wait;
ALTER TABLE workers ADD COLUMN running BIGINT NOT NULL DEFAULT 0;
ALTER TABLE workers RENAME COLUMN batch TO last_commit;
CREATE TABLE staged_history (key {text} PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE item_keys (key {text} PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE baseline (key {text} PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE once_marks (key {text} PRIMARY KEY);
CREATE TABLE claims (key {text} PRIMARY KEY);
CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION NOT NULL,
    reason TEXT NOT NULL,
    unmet TEXT NOT NULL,
    counts TEXT NOT NULL
)
"""

# A history belongs to a job, and what format 2 had passes to job 1. As before, a column of `workers` is
# renamed to shut out a worker of the older format. SQLite parses the whole schema again for each ALTER, so
# those come before the new tables.
_TO_3 = """
ALTER TABLE item_keys ADD COLUMN fields TEXT NOT NULL DEFAULT '';
ALTER TABLE item_keys ADD COLUMN page {text} NOT NULL DEFAULT '';
ALTER TABLE item_keys ADD COLUMN reserve TEXT;
ALTER TABLE runs ADD COLUMN job BIGINT NOT NULL DEFAULT 1;
ALTER TABLE runs ADD COLUMN extent TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN max_pages BIGINT;
ALTER TABLE runs ADD COLUMN accepted BIGINT NOT NULL DEFAULT 0;
ALTER TABLE records ADD COLUMN worker TEXT;
ALTER TABLE workers ADD COLUMN last_run DOUBLE PRECISION;
ALTER TABLE workers ADD COLUMN state TEXT;
ALTER TABLE workers ADD COLUMN lost_data TEXT;
ALTER TABLE workers RENAME COLUMN last_commit TO commits;
CREATE TABLE jobs (id BIGINT PRIMARY KEY, identity TEXT NOT NULL);
CREATE TABLE crawl_ids (job BIGINT, id {text}, unmet TEXT, PRIMARY KEY (job, id));
CREATE TABLE page_history (job BIGINT, key {text}, value TEXT NOT NULL, PRIMARY KEY (job, key));
INSERT INTO page_history SELECT 1, key, value FROM memory;
DROP TABLE memory;
CREATE TABLE item_history (
    job BIGINT,
    key {text},
    digest TEXT NOT NULL,
    fields TEXT NOT NULL,
    page {text} NOT NULL,
    extent TEXT NOT NULL,
    other_extent TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (job, key)
);
CREATE INDEX items_of_page ON item_history (job, page);
INSERT INTO item_history SELECT 1, key, digest, '', '', '', '' FROM baseline;
DROP TABLE baseline;
CREATE TABLE once_history (job BIGINT, key {text}, found BIGINT, PRIMARY KEY (job, key));
INSERT INTO once_history (job, key) SELECT 1, key FROM once_marks;
DROP TABLE once_marks;
CREATE TABLE copy_history (job BIGINT, key {text}, digest TEXT, PRIMARY KEY (job, key, digest));
CREATE TABLE once_item_history (job BIGINT, key {text}, mark {text}, PRIMARY KEY (job, key, mark));
CREATE TABLE download_history (job BIGINT, path {text}, key TEXT NOT NULL, PRIMARY KEY (job, path));
CREATE TABLE known_hosts (job BIGINT, name {text}, PRIMARY KEY (job, name));
CREATE TABLE known_pages (
    job BIGINT,
    key {text},
    is_listing BIGINT NOT NULL,
    has_failed BIGINT NOT NULL,
    is_excused BIGINT NOT NULL,
    PRIMARY KEY (job, key)
);
CREATE TABLE staged_once (key {text} PRIMARY KEY, found BIGINT NOT NULL);
CREATE TABLE once_items (key {text}, mark {text}, PRIMARY KEY (key, mark));
CREATE TABLE item_copies (key {text}, digest TEXT, PRIMARY KEY (key, digest));
CREATE TABLE counters (key {text}, worker {text}, entry TEXT NOT NULL, PRIMARY KEY (key, worker));
CREATE TABLE senders (
    host {text} PRIMARY KEY,
    worker TEXT,
    not_before DOUBLE PRECISION DEFAULT 0,
    longest_wait DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE TABLE sender_lines (
    seq {serial} PRIMARY KEY,
    host {text} NOT NULL,
    worker TEXT NOT NULL,
    UNIQUE (host, worker)
);
CREATE TABLE recordings (
    id BIGINT PRIMARY KEY,
    job BIGINT NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    items BIGINT,
    is_good BIGINT NOT NULL
);
CREATE TABLE recording_log (seq {serial} PRIMARY KEY, recording BIGINT NOT NULL, data {blob} NOT NULL);
CREATE INDEX log_of_recording ON recording_log (recording, seq);
CREATE TABLE recorded_bodies (
    digest {text} PRIMARY KEY,
    first_recording BIGINT NOT NULL,
    last_recording BIGINT NOT NULL,
    data {blob} NOT NULL
);
CREATE TABLE earlier_history (
    recording BIGINT,
    name {text},
    key {text},
    value TEXT,
    PRIMARY KEY (recording, name, key)
);
CREATE TABLE evidence (
    seq {serial} PRIMARY KEY,
    url TEXT NOT NULL,
    problem TEXT NOT NULL,
    request BIGINT NOT NULL UNIQUE,
    about TEXT NOT NULL,
    data {blob} NOT NULL
);
CREATE TABLE removed_keys (key {text} PRIMARY KEY);
CREATE TABLE downloads (path {text} PRIMARY KEY, key {text} NOT NULL)
"""


def check_format(name: str, found: int) -> None:
    if found > FORMAT:
        raise NewerFormatError(
            f"{name} has format {found}, from a newer trawl; this one reads {FORMAT}. Upgrade trawl."
        )


class NewerFormatError(StateError):
    """The data was written by a later release."""


def create_tables(db: Database, types: Mapping[str, str]) -> None:
    """Make the tables of format 1, which the caller must then upgrade."""
    _run_script(db, FORMAT_1, types)


def upgrade(db: Database, found: int, types: Mapping[str, str]) -> None:
    """Bring the tables from the format `found` to today's, inside the caller's transaction."""
    if found < 2:
        _run_script(db, _TO_2, types)
    if found < 3:
        _run_script(db, _TO_3, types)
        _convert_crawl_to_3(db)
        # Format 2 left these as format 1 had written them.
        _convert_routes(db)
        _convert_rate_limited_links(db)
        _convert_keys(db)


def upgrade_items(db: Database, limits: Limits) -> Counts:
    """The part of an upgrade that has to wait for a run, because only a run knows the `item_key`.

    Format 1 kept nothing about its items but their text, and format 2 did not keep the values of their keys.
    Returns what the crawl's counts lack.
    """
    counts = Counts()
    if not db.run("DELETE FROM notes WHERE name = 'upgraded'"):
        return counts
    reader = CrawlReader(db)
    totals = reader.counts()
    uncounted = ItemFilter(db, limits, totals, counts) if totals.seen_items < totals.items else None
    if uncounted is None and not limits.item_key:
        return counts
    stored = (read_item(record.text, None, limits) for record in reader.records(blobs=False))
    while items := list(itertools.islice(stored, _ITEMS_AT_ONCE)):
        if uncounted is not None:
            uncounted.record_given(items)
        for table, condition in (("item_keys", "true"), ("item_history", "job = 1")):
            run_over(
                db,
                f"""UPDATE {table} SET fields = given.fields FROM ({db.table("key, fields")}) given
                WHERE {condition} AND {table}.key = given.key""",
                [(item.key, item.key_fields) for item in items if item.key is not None],
            )
    return counts


def upgrade_digests(db: Database, outdated: Mapping[str, str]) -> None:
    """Formats 1 and 2 took passwords into their digests. This waits for a run, which knows the passwords.

    `outdated` has the run's digests as they were then, each with the one that replaces it.
    """
    if not outdated:
        return
    # The history is large, so it is searched only if one of the small tables shows that there is a need.
    stored = str(db.rows("SELECT value FROM notes WHERE name = 'identity' UNION SELECT identity FROM jobs"))
    stored += str(db.rows("SELECT DISTINCT extent FROM runs"))
    if not any(former in stored for former in outdated):
        return
    for (former, present), (table, column) in itertools.product(outdated.items(), _COLUMNS_WITH_DIGESTS):
        sql = f"UPDATE {table} SET {column} = replace({column}, ?, ?) WHERE {column} LIKE ?"
        db.run(sql, former, present, f"%{former}%")


def upgrade_state(saved: SpiderData, in_checkpoint: Mapping[str, Any]) -> SpiderData | None:
    """Formats 1 and 2 kept a paused spider's state only in checkpoint.json. None means nothing to do.

    This waits for a run that resumes, so that a damaged checkpoint can still be restored from a copy.
    """
    if saved.state is not None or not in_checkpoint:
        return None
    return saved._replace(state=dumps(in_checkpoint))


def lacks_chunk_digests(page_history: Mapping[str, Any]) -> bool:
    """Format 1 kept a page's text without them, and with only the content selector beside it.

    A site crawl works them out when it meets the page, since only it knows the size of a chunk.
    """
    return "text" in page_history and not isinstance(page_history["text"][0], list)


def _run_script(db: Database, script: str, types: Mapping[str, str]) -> None:
    for statement in script.format(**types).split(";"):
        db.run(statement)


def _convert_crawl_to_3(db: Database) -> None:
    old: dict[str, str] = dict(db.rows("SELECT name, value FROM notes"))
    if "identity" not in old:
        return
    identity = json.loads(old["identity"])
    attributes = json.loads(old.get("arguments", "null"))
    job = Job(identity["kind"], _spider_file(old), attributes or {}, unclaimed=identity.get("arguments", ""))
    db.run("INSERT INTO jobs VALUES (1, ?)", job.stored())
    db.run("UPDATE item_history SET extent = ?", extent_of(identity))
    _convert_runs(db, old, extent_of(identity))

    # Every note is JSON now.
    delete_notes(db, "arguments", "complete", "hook_cursor", "items_counted", "state")
    set_notes(db, job=1, attributes=attributes, upgraded=True)
    set_notes(db, **{name: old[name] for name in ("name", "finished", "login") if name in old})
    set_notes(db, **{name: True for name in ("seeded", "scratch") if name in old})
    is_owed = db.run("DELETE FROM notes WHERE substr(name, 1, 10) = 'on_commit:'")
    holds_items = bool(db.rows("SELECT 1 FROM runs WHERE id <> ? LIMIT 1", read_notes(db).run or 0))
    set_notes(db, holds_items=holds_items)
    if not db.shared:
        set_positions(db, {(ITEMS, ""): int(old.get("hook_cursor", 0))})
    elif is_owed or holds_items or "finished" in old:
        set_positions(db, {(ITEMS, ""): 0 if is_owed else CrawlReader(db).counts().items})
    if "state" in old and "finished" in old:
        db.run("UPDATE workers SET state = ? WHERE id = 'local'", old["state"])
    for worker, stored in db.rows("SELECT id, counts FROM workers"):
        counts = Counts(json.loads(_with_once_items(stored)))
        add_counters(db, worker, counts.take_counters())
        db.run("UPDATE workers SET counts = ? WHERE id = ?", json.dumps(counts.stored()), worker)


def _convert_routes(db: Database) -> None:
    """Format 1 kept a LinkSpider's route in the request's meta. It is now the name of the callback."""
    for number, extra in db.rows("SELECT id, extra FROM requests WHERE extra LIKE ?", '%"trawl.rule"%'):
        details = json.loads(extra)
        route = (details.get("meta") or {}).pop("trawl.rule", None)
        if route is not None and not details.get("step"):
            method, follows = route
            details["step"] = f"{'rule+follow' if follows else 'rule'}:{method or ''}"
        db.run("UPDATE requests SET extra = ? WHERE id = ?", json.dumps(details), number)


def _convert_keys(db: Database) -> None:
    """Format 2 left a request's headers out of its key."""
    has_headers = "extra LIKE ?"
    starts = db.rows(f"SELECT extra FROM requests WHERE parent IS NULL AND {has_headers} LIMIT 1", _HEADERS)
    # A start request's token is no part of its variant, and a token that a page has brought is.
    counts_tokens = not any(token_of(unpack(extra).headers) for (extra,) in starts)
    sql = (
        f"SELECT id, key, target, url, extra FROM requests WHERE id > ? AND {has_headers} ORDER BY id LIMIT ?"
    )
    last = 0
    while rows := db.rows(sql, last, _HEADERS, _REQUESTS_AT_ONCE):
        for last, key, target, url, extra in rows:
            details = unpack(extra)
            token = token_of(details.headers) if counts_tokens else ""
            details = attrs.evolve(details, variant=variant_for(details.headers, token))
            renamed = {details.key_without_headers(url): details.key(url)}
            db.run(
                "UPDATE requests SET key = ?, target = ?, extra = ? WHERE id = ?",
                *(renamed.get(key, key), renamed.get(target, target), pack(details), last),
            )


def _convert_rate_limited_links(db: Database) -> None:
    """A link check in format 1 stored a 429 as a broken link."""
    for number, text in db.rows(
        "SELECT seq, text FROM records WHERE channel = 'targets' AND text LIKE ?", "%429%"
    ):
        key, target = json.loads(text)
        if target.get("status") == 429:
            unchecked = [key, {"unchecked": "the server asked trawl to slow down (HTTP 429)"}]
            db.run("UPDATE records SET text = ? WHERE seq = ?", json.dumps(unchecked), number)


def _spider_file(old: Mapping[str, str]) -> str | None:
    folder, *arguments = json.loads(old.get("command", "null")) or [""]
    files = (each.partition(".py:")[0].removesuffix(".py") + ".py" for each in arguments if ".py" in each)
    paths = (os.path.realpath(os.path.join(folder, name)) for name in files)
    return next(filter(os.path.isfile, paths), None) if arguments[:1] == ["run"] else None


def _convert_runs(db: Database, old: Mapping[str, str], extent: str) -> None:
    if "finished" in old and "run" not in old:  # Format 1 kept no figures but those of its last crawl.
        last = CrawlReader(db).counts().stored()
        db.run(
            f"""INSERT INTO runs (id, ended, reason, unmet, counts) VALUES (1, {db.now}, ?, '[]', ?)""",
            old["finished"],
            json.dumps({"seen_items": last.get("items", 0), **last}),
        )
        set_notes(db, run=1)
    is_last_good = False
    for number, unmet, counts in db.rows("SELECT id, unmet, counts FROM runs ORDER BY id"):
        counts = _with_once_items(counts)
        # These crawls were recorded as good, but no later one may be compared with them.
        faults = json.loads(unmet) or _overlooked_faults(Counts(json.loads(counts)))
        is_last_good = not faults
        sql = "UPDATE runs SET unmet = ?, counts = ?, extent = ? WHERE id = ?"
        db.run(sql, json.dumps(faults), counts, extent, number)
    if "complete" in old and is_last_good:  # Format 2 left this to the start of the next crawl.
        db.run("DELETE FROM item_history WHERE key NOT IN (SELECT key FROM item_keys)")


def _overlooked_faults(counts: Counts) -> list[str]:
    if counts.failures.keys() & {"callback", "item", "stalled", "crashed"}:
        return ["A callback failed."]
    return [] if counts.found else ["The crawl found no item."]


def _with_once_items(stored: str) -> str:
    """Format 2 did not know how many items a skipped page stands for, so each counts as one."""
    counts: dict[str, Any] = json.loads(stored)
    if skipped := counts.get("already_fetched"):
        counts["once_items"] = skipped
    return json.dumps(counts)
