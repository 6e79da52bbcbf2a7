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
INSERT INTO "hosts" VALUES('','local',0.0,0.0);
INSERT INTO "hosts" VALUES('staff.example','local',0.0,0.0);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "the spider ''staff''", "start URLs": "4f53cda18c2baa0c0354bb5f9a3ecbe5", "bounds": "71945910865deafc19ed88e8507774e7", "arguments": "4f53cda18c2baa0c0354bb5f9a3ecbe5"}');
INSERT INTO "notes" VALUES('name','staff');
INSERT INTO "notes" VALUES('seeded','');
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'items','{"title":"staff"}',NULL);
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
INSERT INTO "requests" VALUES(1,'c3301120510975a29cd2985a5eb1cb94','staff.example','https://staff.example/in/',0,0,NULL,'{"home":"https://staff.example","basic":"ZeeX@I(Kh!WB","root":"https://staff.example/in/"}',1,NULL,4,0.0,0,0,0,'','200');
INSERT INTO "requests" VALUES(2,'4d590e7700143fc021785d21f3d6b874','staff.example','https://staff.example/in/later-desk',1,0,'https://staff.example/in/','{"home":"https://staff.example","basic":"ZeeX@I(Kh!WB","root":"https://staff.example/in/"}',0,NULL,0,0.0,0,0,0,'','');
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    batch BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"pending": 1, "starts": 1, "pages": 1, "items": 1, "requests": 1, "status:200": 1, "bytes": 103, "elapsed": 0}');
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
