PRAGMA application_id = 1953658732;
PRAGMA user_version = 1;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE cookies (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "cookies" VALUES('["default", "a.example"]','[["member", "1", "a.example", "/", true, false, false, null]]');
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
);
INSERT INTO "hosts" VALUES('','local',0.0,0.0);
INSERT INTO "hosts" VALUES('a.example','local',0.0,0.0);
INSERT INTO "hosts" VALUES('id.example','local',0.0,0.0);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "the spider ''members''", "start URLs": "f98595523c74ccc3fc42460faa18a39b", "bounds": "df6ef4b5ef9033e89aa89096244cebd0", "arguments": "4f53cda18c2baa0c0354bb5f9a3ecbe5"}');
INSERT INTO "notes" VALUES('name','members');
INSERT INTO "notes" VALUES('login','{"pages": ["https://id.example/login"], "by_cookies": true}');
INSERT INTO "notes" VALUES('seeded','');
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
);
INSERT INTO "requests" VALUES(1,'05ff5be9edbc21d0cd0d7042a3845d7c','a.example','https://a.example/members',0,0,NULL,'',1,NULL,4,0.0,0,0,0,'','200');
INSERT INTO "requests" VALUES(2,'aa401472e5b0bc3545883cc7b8dda9e2','a.example','https://a.example/later-member',1,0,'https://a.example/members','',1,NULL,6,0.0,0,0,0,'302','https://id.example/login');
INSERT INTO "requests" VALUES(3,'41c8cb49d5415a3e6ac75a748b724152','id.example','https://id.example/login',1,0,'https://a.example/members','{"chain":["https://a.example/later-member"],"login":"721c2d3d"}',1,'41c8cb49d5415a3ebd2ed62c5d16b382',6,0.0,0,0,0,'','');
INSERT INTO "requests" VALUES(4,'aa401472e5b0bc358821434d8a0ccfdd','a.example','https://a.example/later-member',1,1,'https://a.example/members','{"replayed":true}',1,'aa401472e5b0bc3545883cc7b8dda9e2',0,0.0,0,0,0,'','');
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    batch BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"pending": 1, "starts": 1, "pages": 2, "items": 1, "requests": 3, "logins": 1, "status:200": 2, "bytes": 182, "elapsed": 0, "status:302": 1}');
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
