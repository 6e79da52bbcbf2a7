"""The tables that SQLite and PostgreSQL share.

A new database is made in format 1 and then upgraded, so new and migrated databases cannot differ. Each
database fills in `{text}`, `{serial}` and `{blob}` with its own types.
"""

from __future__ import annotations

from .protocol import State

# Users' crawls are stored in these tables, so they must never change. `memory` holds the page history.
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
UPGRADE_TO_2 = """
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

# A new crawl starts with these tables empty. The others (memory, baseline, once_marks and runs) hold what
# earlier crawls learnt.
CRAWL_TABLES = (
    "notes",
    "cookies",
    "requests",
    "skips",
    "records",
    "hosts",
    "workers",
    "staged_history",
    "item_keys",
    "claims",
)
