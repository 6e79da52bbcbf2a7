PRAGMA application_id = 1953658732;
PRAGMA user_version = 2;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE baseline (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE claims (key TEXT PRIMARY KEY);
CREATE TABLE cookies (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "cookies" VALUES('["default", "a.example"]','[["member", "1", "a.example", "/", true, false, false, null]]');
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
, longest_wait DOUBLE PRECISION NOT NULL DEFAULT 300, probe TEXT NOT NULL DEFAULT '', down_since DOUBLE PRECISION);
INSERT INTO "hosts" VALUES('','local',0.0,0.0,300.0,'',NULL);
INSERT INTO "hosts" VALUES('a.example','local',1000000000.0,0.0,0.0,'["https://a.example/members", "", 3]',NULL);
INSERT INTO "hosts" VALUES('id.example','local',1000000000.0,0.0,0.0,'["https://id.example/login", "{\"chain\":[\"https://a.example/later-member\"],\"login\":\"2ce4671e\"}", 3]',NULL);
CREATE TABLE item_keys (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "the spider ''members''", "start URLs": "f98595523c74ccc3fc42460faa18a39b", "bounds": "df6ef4b5ef9033e89aa89096244cebd0", "arguments": "4f53cda18c2baa0c0354bb5f9a3ecbe5"}');
INSERT INTO "notes" VALUES('started','1798284667.031005');
INSERT INTO "notes" VALUES('name','members');
INSERT INTO "notes" VALUES('arguments','{}');
INSERT INTO "notes" VALUES('login','{"pages": ["https://id.example/login"], "by_cookies": true}');
INSERT INTO "notes" VALUES('seeded','');
CREATE TABLE once_marks (key TEXT PRIMARY KEY);
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'items','{"title":"members","priority":0}',NULL);
CREATE TABLE requests (
    id INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    url TEXT NOT NULL,
    depth BIGINT NOT NULL,
    priority BIGINT NOT NULL,
    parent TEXT,
    extra TEXT NOT NULL,
    admitted BIGINT NOT NULL,
    target TEXT,
    state BIGINT NOT NULL,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    retries BIGINT NOT NULL DEFAULT 0,
    blocked BIGINT NOT NULL DEFAULT 0,
    crashes BIGINT NOT NULL DEFAULT 0,
    cause TEXT NOT NULL DEFAULT '',
    detail TEXT NOT NULL DEFAULT ''
, longest_wait DOUBLE PRECISION NOT NULL DEFAULT 300, once_key TEXT, suspect BIGINT NOT NULL DEFAULT 0);
INSERT INTO "requests" VALUES(1,'05ff5be9edbc21d0cd0d7042a3845d7c','a.example','https://a.example/members',0,0,NULL,'',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(2,'aa401472e5b0bc3545883cc7b8dda9e2','a.example','https://a.example/later-member',1,0,'https://a.example/members','',1,NULL,6,0.0,0,0,0,'302','https://id.example/login',300.0,NULL,0);
INSERT INTO "requests" VALUES(3,'41c8cb49d5415a3e822d0f3bfb0d0dec','id.example','https://id.example/login',1,0,'https://a.example/members','{"chain":["https://a.example/later-member"],"login":"2ce4671e"}',1,'41c8cb49d5415a3ebd2ed62c5d16b382',6,0.0,0,0,0,'','',300.0,NULL,0);
INSERT INTO "requests" VALUES(4,'aa401472e5b0bc359d4b122c2d430f9a','a.example','https://a.example/later-member',1,1,'https://a.example/members','{"replayed":true}',1,'aa401472e5b0bc3545883cc7b8dda9e2',0,0.0,0,0,0,'','',300.0,NULL,0);
CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION NOT NULL,
    reason TEXT NOT NULL,
    unmet TEXT NOT NULL,
    counts TEXT NOT NULL
);
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE staged_history (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    last_commit BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
, running BIGINT NOT NULL DEFAULT 0);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 1, "pending": 1, "starts": 1, "pages": 2, "seen_items": 1, "filled:title": 1, "filled:priority": 1, "requests": 3, "status:200": 2, "bytes": 182, "elapsed": 0, "logins": 1, "status:302": 1}',0);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
