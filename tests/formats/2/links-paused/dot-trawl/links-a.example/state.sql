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
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0,0.0,'["http://a.example/early", "", 3]',NULL);
CREATE TABLE item_keys (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "links", "start URLs": "623144e2dabef16dda52a53c9c407c3e", "bounds": "8385832b3e2db5842f54ee2fb60c0155"}');
INSERT INTO "notes" VALUES('started','1798284663.67701');
INSERT INTO "notes" VALUES('name','links-a.example');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('delivered','0');
CREATE TABLE once_marks (key TEXT PRIMARY KEY);
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'targets','["http://a.example/",{"anchors":[]}]',NULL);
INSERT INTO "records" VALUES(2,'references','["http://a.example/",{"http://a.example/early":"link","http://a.example/early#nowhere":"link","http://a.example/gone":"link","http://a.example/later":"link","http://a.example/later#here":"link"}]',NULL);
INSERT INTO "records" VALUES(3,'targets','["http://a.example/gone",{"status":404,"cause":"status","problem":"The server answered HTTP 404 Not Found."}]',NULL);
INSERT INTO "records" VALUES(4,'targets','["http://a.example/early",{"anchors":[]}]',NULL);
INSERT INTO "records" VALUES(5,'references','["http://a.example/early",{}]',NULL);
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
INSERT INTO "requests" VALUES(1,'a0354127cc7455ad2af528c81f6080b9','a.example','http://a.example/',0,0,NULL,'',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(2,'a725611387a588b2481691b9ddd392ad','a.example','http://a.example/early',1,0,'http://a.example/','',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(3,'c0f136895de0d067d18d8713279569f2','a.example','http://a.example/gone',1,0,'http://a.example/','',1,NULL,5,0.0,0,0,0,'status','{"url":"http://a.example/gone","cause":"status","message":"The server answered HTTP 404 Not Found.","status":404,"parent":"http://a.example/","depth":1,"traceback":null}',300.0,NULL,0);
INSERT INTO "requests" VALUES(4,'5d3be511bc89642df78c4149999682a1','a.example','http://a.example/later',1,0,'http://a.example/','',0,NULL,0,0.0,0,0,0,'','',300.0,NULL,0);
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
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 0, "pending": 1, "starts": 1, "pages": 3, "requests": 4, "status:200": 2, "bytes": 293, "elapsed": 2.033849111001473, "logins": 0, "failure:status": 1, "status:404": 1}',0);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
