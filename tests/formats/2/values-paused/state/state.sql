PRAGMA application_id = 1953658732;
PRAGMA user_version = 2;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE baseline (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE claims (key TEXT PRIMARY KEY);
CREATE TABLE cookies (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
, longest_wait DOUBLE PRECISION NOT NULL DEFAULT 300, probe TEXT NOT NULL DEFAULT '', down_since DOUBLE PRECISION);
INSERT INTO "hosts" VALUES('',NULL,0.0,0.0,300.0,'',NULL);
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0,0.0,'["https://a.example/", "", 3]',NULL);
CREATE TABLE item_keys (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "the spider ''values''", "start URLs": "29677cac5cc2597cf3466192e61311ae", "bounds": "8afec27b2af8982c51356301cbd6bd6e", "arguments": "4f53cda18c2baa0c0354bb5f9a3ecbe5"}');
INSERT INTO "notes" VALUES('started','1798601118.0970163');
INSERT INTO "notes" VALUES('name','values');
INSERT INTO "notes" VALUES('arguments','{}');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('delivered','0');
CREATE TABLE once_marks (key TEXT PRIMARY KEY);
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
INSERT INTO "requests" VALUES(1,'6b6c70ad956a4f1f4873497f2c5e20ff','a.example','https://a.example/',0,0,NULL,'',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(2,'24a6368f2f4fd73dd1ef53b640c04006','a.example','https://a.example/later-list',1,0,'https://a.example/','{"step":"read","cb_kwargs":{"price":{"$":["decimal","4.50"]},"picked":{"$":["datetime","2026-04-01T06:30:00",0,[{"$":["timedelta",0,0,0]}]]},"tin":{"$":["record","formats.crawls_2:Tin",{"leaf":{"$":["enum","formats.crawls_2:Leaf","GREEN"]},"grams":100}]},"sizes":{"$":["tuple",{"$":["set",100,50]},{"$":["bytes","/w=="]}]}},"errback":"missing","once":true}',0,NULL,0,0.0,0,0,0,'','',300.0,'24a6368f2f4fd73dd1ef53b640c04006',0);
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
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 0, "pending": 1, "starts": 1, "pages": 1, "already_fetched": 0, "requests": 2, "status:200": 1, "bytes": 201, "elapsed": 20.0, "logins": 0}',0);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
