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
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0,0.0,'["https://a.example/early", "", 3]',NULL);
CREATE TABLE item_keys (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "a site", "start URLs": "29677cac5cc2597cf3466192e61311ae", "bounds": "97211824cc07903943798bd5889a3a0f", "outputs": "b663cdb82939c2c9bec6134aaf5d5116"}');
INSERT INTO "notes" VALUES('started','1798284678.5720005');
INSERT INTO "notes" VALUES('name','site-a.example');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('delivered','0');
CREATE TABLE once_marks (key TEXT PRIMARY KEY);
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'redirects','["3212f439dacfc4eaca436fae2c5c27df",false,"https://a.example/later-target",null]',NULL);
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
INSERT INTO "requests" VALUES(2,'690bf42140409abdf68055351d965cce','a.example','https://a.example/early',1,0,'https://a.example/','',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(3,'24a6368f2f4fd73dd1ef53b640c04006','a.example','https://a.example/later-list',1,0,'https://a.example/','',0,NULL,0,0.0,0,0,0,'','',300.0,NULL,0);
INSERT INTO "requests" VALUES(4,'3212f439dacfc4eaca436fae2c5c27df','a.example','https://a.example/moved',1,0,'https://a.example/','',1,NULL,6,0.0,0,0,0,'302','https://a.example/later-target',300.0,NULL,0);
INSERT INTO "requests" VALUES(5,'c45ac1da74575e1b9ac235198c2d01d4','a.example','https://a.example/deep',2,0,'https://a.example/early','',0,NULL,1,0.0,0,0,0,'','',300.0,NULL,0);
INSERT INTO "requests" VALUES(6,'58e42b95b6e5512a80bc200c38942933','a.example','https://a.example/later-target',1,0,'https://a.example/','{"chain":["https://a.example/moved"],"login":"3ec70432"}',1,NULL,0,0.0,0,0,0,'','',300.0,NULL,0);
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
INSERT INTO "staged_history" VALUES('6b6c70ad956a4f1f4873497f2c5e20ff','{"url":"https://a.example/","kind":"html","title":"home","depth":0,"etag":"\"1\"","modified":null,"digest":"6af6750c0592e517fe266b130e0ad3b4","links":["https://a.example/early","https://a.example/later-list","https://a.example/moved"],"reported":false,"crawl":"55044ee121f275c2e6d9492a675a86b7"}');
INSERT INTO "staged_history" VALUES('690bf42140409abdf68055351d965cce','{"url":"https://a.example/early","kind":"html","title":"early","depth":1,"etag":"\"1\"","modified":null,"digest":"ff0ebec4d4cc48c834cdfb2c81e5cd2f","links":["https://a.example/deep"],"reported":false,"crawl":"55044ee121f275c2e6d9492a675a86b7"}');
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    last_commit BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
, running BIGINT NOT NULL DEFAULT 0);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 0, "pending": 3, "starts": 1, "pages": 3, "requests": 5, "status:200": 2, "bytes": 349, "elapsed": 20.0, "logins": 0, "status:302": 1}',0);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
