PRAGMA application_id = 1953658732;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE cookies (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
);
INSERT INTO "hosts" VALUES('',NULL,0.0,0.0);
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "the spider ''rules''", "start URLs": "29677cac5cc2597cf3466192e61311ae", "bounds": "8afec27b2af8982c51356301cbd6bd6e", "arguments": "4f53cda18c2baa0c0354bb5f9a3ecbe5"}');
INSERT INTO "notes" VALUES('name','rules');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('delivered','1');
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'items','{"title":"early"}',NULL);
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
);
INSERT INTO "requests" VALUES(1,'6b6c70ad956a4f1f4873497f2c5e20ff','a.example','https://a.example/',0,0,NULL,'',1,NULL,4,0.0,0,0,0,'','200');
INSERT INTO "requests" VALUES(2,'24a6368f2f4fd73dd1ef53b640c04006','a.example','https://a.example/later-list',1,0,'https://a.example/','{"meta":{"trawl.rule":[null,true]}}',0,NULL,0,0.0,0,0,0,'','');
INSERT INTO "requests" VALUES(3,'690bf42140409abdf68055351d965cce','a.example','https://a.example/early',1,0,'https://a.example/','{"meta":{"trawl.rule":["read",false]}}',1,NULL,4,0.0,0,0,0,'','200');
INSERT INTO "requests" VALUES(4,'3212f439dacfc4eaca436fae2c5c27df','a.example','https://a.example/moved',1,0,'https://a.example/','{"meta":{"trawl.rule":["read",false]}}',1,NULL,6,0.0,0,0,0,'302','https://a.example/later-target');
INSERT INTO "requests" VALUES(5,'58e42b95b6e5512a80bc200c38942933','a.example','https://a.example/later-target',1,0,'https://a.example/','{"meta":{"trawl.rule":["read",false]},"chain":["https://a.example/moved"],"login":"7b335c89"}',1,NULL,0,0.0,0,0,0,'','');
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    batch BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"pending": 2, "starts": 1, "pages": 3, "items": 1, "requests": 5, "status:200": 2, "bytes": 349, "elapsed": 20.0, "status:302": 1}');
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
