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
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0,0.0,'["https://a.example/news/old", "{\"step\":\"read\",\"once\":true}", 3]',NULL);
CREATE TABLE item_keys (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
INSERT INTO "item_keys" VALUES('3207a72f5a0304ef1a6463ec516fc305','3eedb7efcb4bf74f74e6c2e75f5156d3');
INSERT INTO "item_keys" VALUES('3522c120753a23a77717befddad33ff4','1d6c383029e48c62c3f02de62b367e0b');
INSERT INTO "item_keys" VALUES('9a3503a2a60940c46f04162498c1430a','aa44b3e87a22bde94649277b0a873044');
INSERT INTO "item_keys" VALUES('cbc6da4f2b4a0bc1e133c5897b54d624','0d5a8f7ddcacaff36c8e3da242e1f3bf');
INSERT INTO "item_keys" VALUES('e4a714ca0da1c5b44750e3a9841fa5ab','8d2f7c5cc64c9469e94ba3e89fd0ebb6');
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "the spider ''nightly''", "start URLs": "29677cac5cc2597cf3466192e61311ae", "bounds": "8afec27b2af8982c51356301cbd6bd6e", "arguments": "4f53cda18c2baa0c0354bb5f9a3ecbe5"}');
INSERT INTO "notes" VALUES('started','1798601113.6380181');
INSERT INTO "notes" VALUES('name','nightly');
INSERT INTO "notes" VALUES('arguments','{"city":"c3e4d8fbfc80c611b87783cedbcf4c71"}');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('closed','empty');
INSERT INTO "notes" VALUES('delivered','5');
INSERT INTO "notes" VALUES('state','{}');
INSERT INTO "notes" VALUES('finished','finished');
INSERT INTO "notes" VALUES('unmet','[]');
INSERT INTO "notes" VALUES('run','1');
INSERT INTO "notes" VALUES('complete','');
CREATE TABLE once_marks (key TEXT PRIMARY KEY);
INSERT INTO "once_marks" VALUES('cfb9fed9bfebcc2aabcf30a8010c18b1');
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'items','{"name":"assam","price":"4"}',NULL);
INSERT INTO "records" VALUES(2,'items','{"name":"sencha","price":"5"}',NULL);
INSERT INTO "records" VALUES(3,'items','{"name":"oolong","price":"6"}',NULL);
INSERT INTO "records" VALUES(4,'items','{"name":"rooibos","price":"3"}',NULL);
INSERT INTO "records" VALUES(5,'items','{"name":"old","price":"free"}',NULL);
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
INSERT INTO "requests" VALUES(2,'35a7ee365c020302f84ba1e673a1f4e1','a.example','https://a.example/teas/assam',1,0,'https://a.example/','{"step":"read"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(3,'6e8c904888abbb5a1b2de44313cf044f','a.example','https://a.example/teas/sencha',1,0,'https://a.example/','{"step":"read"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(4,'986aedd40774d7083723ead7cce684e9','a.example','https://a.example/teas/oolong',1,0,'https://a.example/','{"step":"read"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(5,'a944290be76de597957ff280794684c0','a.example','https://a.example/teas/rooibos',1,0,'https://a.example/','{"step":"read"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(6,'cfb9fed9bfebcc2aabcf30a8010c18b1','a.example','https://a.example/news/old',1,0,'https://a.example/','{"step":"read","once":true}',1,NULL,4,0.0,0,0,0,'','200',300.0,'cfb9fed9bfebcc2aabcf30a8010c18b1',0);
CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION NOT NULL,
    reason TEXT NOT NULL,
    unmet TEXT NOT NULL,
    counts TEXT NOT NULL
);
INSERT INTO "runs" VALUES(1,1.7986011136380181312e+09,1.79860111373598575588e+09,'finished','[]','{"items": 5, "pending": 0, "starts": 1, "pages": 6, "already_fetched": 0, "requests": 6, "status:200": 6, "bytes": 425, "elapsed": 0.08986376599932555, "logins": 0, "change:new": 5, "seen_items": 5, "filled:name": 5, "filled:price": 5}');
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE staged_history (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    last_commit BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
, running BIGINT NOT NULL DEFAULT 0);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 5, "pending": 0, "starts": 1, "pages": 6, "already_fetched": 0, "requests": 6, "status:200": 6, "bytes": 425, "elapsed": 0.08986376599932555, "logins": 0, "change:new": 5, "seen_items": 5, "filled:name": 5, "filled:price": 5}',0);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
