PRAGMA application_id = 1953658732;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE cookies (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
);
INSERT INTO "hosts" VALUES('',NULL,0.0,0.0);
INSERT INTO "hosts" VALUES('a.example',NULL,1.79822277383000397681e+09,0.0);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "memory" VALUES('6b6c70ad956a4f1f4873497f2c5e20ff','{"url":"https://a.example/","kind":"html","title":"home","depth":0,"etag":"\"1\"","modified":null,"digest":"a2ed66b15b515fc0f7dc0cd8e3a48995","links":["https://a.example/a","https://a.example/b"],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a"}');
INSERT INTO "memory" VALUES('16fd726ded524c4ceb2a511da4cf3f43','{"url":"https://a.example/a","kind":"html","title":"a","depth":1,"etag":"\"1\"","modified":null,"digest":"539f4c2a8c798561877830acd84ca7c9","links":[],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a"}');
INSERT INTO "memory" VALUES('390a0c2f1884ac9c208268c7b0b91b8d','{"url":"https://a.example/b","kind":"html","title":"b","depth":1,"etag":"\"1\"","modified":null,"digest":"5bb749ee4f2b803332b2088d7d0e1c9f","links":[],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a"}');
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "a site", "start URLs": "29677cac5cc2597cf3466192e61311ae", "bounds": "422220594315db24bca7d13b6ac9acfb", "outputs": "b663cdb82939c2c9bec6134aaf5d5116"}');
INSERT INTO "notes" VALUES('name','site-a.example');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('closed','');
INSERT INTO "notes" VALUES('finished','finished');
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'items','{"url":"https://a.example/","status":200,"kind":"html","title":"home","depth":0,"etag":"\"1\"","links":["https://a.example/a","https://a.example/b"],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E686F6D653C2F7469746C653E3C2F686561643E3C626F64793E3C6120687265663D222F61223E6C696E6B3C2F613E3C6120687265663D222F62223E6C696E6B3C2F613E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(2,'items','{"url":"https://a.example/a","status":200,"kind":"html","title":"a","depth":1,"etag":"\"1\"","links":[],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E613C2F7469746C653E3C2F686561643E3C626F64793E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(3,'items','{"url":"https://a.example/b","status":200,"kind":"html","title":"b","depth":1,"etag":"\"1\"","links":[],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E623C2F7469746C653E3C2F686561643E3C626F64793E3C2F626F64793E3C2F68746D6C3E');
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
INSERT INTO "requests" VALUES(2,'16fd726ded524c4ceb2a511da4cf3f43','a.example','https://a.example/a',1,0,'https://a.example/','',1,NULL,4,0.0,0,0,0,'','200');
INSERT INTO "requests" VALUES(3,'390a0c2f1884ac9c208268c7b0b91b8d','a.example','https://a.example/b',1,0,'https://a.example/','',1,NULL,4,0.0,0,0,0,'','200');
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    batch BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"pending": 0, "starts": 1, "pages": 3, "items": 3, "requests": 3, "status:200": 3, "bytes": 255, "elapsed": 0}');
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
