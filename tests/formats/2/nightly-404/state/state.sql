PRAGMA application_id = 1953658732;
PRAGMA user_version = 2;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE baseline (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
INSERT INTO "baseline" VALUES('3207a72f5a0304ef1a6463ec516fc305','3eedb7efcb4bf74f74e6c2e75f5156d3');
INSERT INTO "baseline" VALUES('3522c120753a23a77717befddad33ff4','1d6c383029e48c62c3f02de62b367e0b');
INSERT INTO "baseline" VALUES('9a3503a2a60940c46f04162498c1430a','aa44b3e87a22bde94649277b0a873044');
INSERT INTO "baseline" VALUES('cbc6da4f2b4a0bc1e133c5897b54d624','0d5a8f7ddcacaff36c8e3da242e1f3bf');
INSERT INTO "baseline" VALUES('e4a714ca0da1c5b44750e3a9841fa5ab','8d2f7c5cc64c9469e94ba3e89fd0ebb6');
CREATE TABLE claims (key TEXT PRIMARY KEY);
CREATE TABLE cookies (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
, longest_wait DOUBLE PRECISION NOT NULL DEFAULT 300, probe TEXT NOT NULL DEFAULT '', down_since DOUBLE PRECISION);
INSERT INTO "hosts" VALUES('',NULL,0.0,0.0,300.0,'',NULL);
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0,0.0,'["https://a.example/", "", 2]',NULL);
CREATE TABLE item_keys (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "the spider ''nightly''", "start URLs": "29677cac5cc2597cf3466192e61311ae", "bounds": "8afec27b2af8982c51356301cbd6bd6e", "arguments": "4f53cda18c2baa0c0354bb5f9a3ecbe5"}');
INSERT INTO "notes" VALUES('started','1798601114.4390197');
INSERT INTO "notes" VALUES('name','nightly');
INSERT INTO "notes" VALUES('arguments','{"city":"c3e4d8fbfc80c611b87783cedbcf4c71"}');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('closed','empty');
INSERT INTO "notes" VALUES('delivered','0');
INSERT INTO "notes" VALUES('state','{}');
INSERT INTO "notes" VALUES('finished','finished');
INSERT INTO "notes" VALUES('unmet','[]');
INSERT INTO "notes" VALUES('run','2');
INSERT INTO "notes" VALUES('complete','');
CREATE TABLE once_marks (key TEXT PRIMARY KEY);
INSERT INTO "once_marks" VALUES('cfb9fed9bfebcc2aabcf30a8010c18b1');
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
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
INSERT INTO "requests" VALUES(1,'6b6c70ad956a4f1f4873497f2c5e20ff','a.example','https://a.example/',0,0,NULL,'',1,NULL,5,0.0,0,0,0,'status','{"url":"https://a.example/","cause":"status","message":"The server answered HTTP 404 Not Found.","status":404,"parent":null,"depth":0,"traceback":null}',300.0,NULL,0);
CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION NOT NULL,
    reason TEXT NOT NULL,
    unmet TEXT NOT NULL,
    counts TEXT NOT NULL
);
INSERT INTO "runs" VALUES(1,1.79860111440301084521e+09,1.79860111443101310731e+09,'finished','[]','{"items": 5, "pending": 0, "starts": 1, "pages": 6, "already_fetched": 0, "requests": 6, "status:200": 6, "bytes": 425, "elapsed": 0.0207230390078621, "logins": 0, "change:new": 5, "seen_items": 5, "filled:name": 5, "filled:price": 5}');
INSERT INTO "runs" VALUES(2,1.79860111443901968001e+09,1.79860111445499205591e+09,'finished','[]','{"items": 0, "pending": 0, "pages": 1, "failure:status": 1, "requests": 1, "status:404": 1, "bytes": 0, "elapsed": 0, "logins": 0}');
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE staged_history (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    last_commit BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
, running BIGINT NOT NULL DEFAULT 0);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 0, "pending": 0, "pages": 1, "failure:status": 1, "requests": 1, "status:404": 1, "bytes": 0, "elapsed": 0, "logins": 0}',0);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
