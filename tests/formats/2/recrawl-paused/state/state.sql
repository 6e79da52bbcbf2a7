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
INSERT INTO "memory" VALUES('6b6c70ad956a4f1f4873497f2c5e20ff','{"url":"https://a.example/","kind":"html","title":"home","depth":0,"etag":"\"1\"","modified":null,"digest":"6af6750c0592e517fe266b130e0ad3b4","links":["https://a.example/early","https://a.example/later-list","https://a.example/moved"],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a"}');
INSERT INTO "memory" VALUES('24a6368f2f4fd73dd1ef53b640c04006','{"url":"https://a.example/later-list","kind":"html","title":"list","depth":1,"etag":"\"1\"","modified":null,"digest":"a285086dffa1c4e30f7afc0e7567a029","links":["https://a.example/leaf"],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a"}');
INSERT INTO "memory" VALUES('690bf42140409abdf68055351d965cce','{"url":"https://a.example/early","kind":"html","title":"early","depth":1,"etag":"\"1\"","modified":null,"digest":"ff0ebec4d4cc48c834cdfb2c81e5cd2f","links":["https://a.example/deep"],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a"}');
INSERT INTO "memory" VALUES('58e42b95b6e5512a80bc200c38942933','{"url":"https://a.example/later-target","kind":"html","title":"target","depth":1,"etag":"\"1\"","modified":null,"digest":"8503dea816287ce3212a6b22af1cb2f8","links":["https://a.example/beyond"],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a","via":"https://a.example/moved"}');
INSERT INTO "memory" VALUES('c45ac1da74575e1b9ac235198c2d01d4','{"url":"https://a.example/deep","kind":"html","title":"deep","depth":2,"etag":"\"1\"","modified":null,"digest":"83dbdb7301a66cce61b532a65ab26513","links":[],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a"}');
INSERT INTO "memory" VALUES('e6b34cc04aadffa79e23a6caca7c6fa4','{"url":"https://a.example/leaf","kind":"html","title":"leaf","depth":2,"etag":"\"1\"","modified":null,"digest":"fecaeb0e576b906e718dcf1b70da1eff","links":[],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a"}');
INSERT INTO "memory" VALUES('9813d70d3ac2b910d11daa8e41cad636','{"url":"https://a.example/beyond","kind":"html","title":"beyond","depth":2,"etag":"\"1\"","modified":null,"digest":"a6fd68e4fa3117db69d0a5b92b7c9ae2","links":[],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a"}');
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "a site", "start URLs": "29677cac5cc2597cf3466192e61311ae", "bounds": "422220594315db24bca7d13b6ac9acfb", "outputs": "b663cdb82939c2c9bec6134aaf5d5116"}');
INSERT INTO "notes" VALUES('started','1798284833.7870107');
INSERT INTO "notes" VALUES('name','site-a.example');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('delivered','1');
CREATE TABLE once_marks (key TEXT PRIMARY KEY);
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'items','{"url":"https://a.example/","status":200,"kind":"html","title":"home","depth":0,"etag":"\"2\"","links":["https://a.example/later-list","https://a.example/moved","https://a.example/broken"],"change":"changed"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E686F6D653C2F7469746C653E3C2F686561643E3C626F64793E3C6120687265663D222F6C617465722D6C697374223E6C696E6B3C2F613E3C6120687265663D222F6D6F766564223E6C696E6B3C2F613E3C6120687265663D222F62726F6B656E223E6C696E6B3C2F613E3C6D61696E3E3C68313E686F6D653C2F68313E3C703E416C6C2061626F757420686F6D652E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(2,'redirects','["3212f439dacfc4eaca436fae2c5c27df",false,"https://a.example/later-target",null]',NULL);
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
INSERT INTO "requests" VALUES(2,'24a6368f2f4fd73dd1ef53b640c04006','a.example','https://a.example/later-list',1,0,'https://a.example/','',1,NULL,0,1000000000.0,1,0,0,'','',6.22200553072616457939e-01,NULL,0);
INSERT INTO "requests" VALUES(3,'3212f439dacfc4eaca436fae2c5c27df','a.example','https://a.example/moved',1,0,'https://a.example/','',1,NULL,6,0.0,0,0,0,'302','https://a.example/later-target',300.0,NULL,0);
INSERT INTO "requests" VALUES(4,'7c457a74bc36e4a43d2e1f6ef904aead','a.example','https://a.example/broken',1,0,'https://a.example/','',1,NULL,5,1000000000.0,3,0,0,'status','{"url":"https://a.example/broken","cause":"status","message":"The server answered HTTP 500 Internal Server Error.","status":500,"parent":"https://a.example/","depth":1,"traceback":null}',2.54942938382737338542e+00,NULL,0);
INSERT INTO "requests" VALUES(5,'58e42b95b6e5512a80bc200c38942933','a.example','https://a.example/later-target',1,0,'https://a.example/','{"chain":["https://a.example/moved"],"login":"d327e1d4"}',1,NULL,0,1000000000.0,1,0,0,'','',5.24357555375900119543e-01,NULL,0);
CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION NOT NULL,
    reason TEXT NOT NULL,
    unmet TEXT NOT NULL,
    counts TEXT NOT NULL
);
INSERT INTO "runs" VALUES(1,1.79828483371201610567e+09,1798284833.78001,'finished','[]','{"items": 7, "pending": 0, "change:new": 7, "starts": 1, "pages": 7, "seen_items": 7, "requests": 8, "status:200": 7, "bytes": 1016, "elapsed": 0, "logins": 0, "status:302": 1}');
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE staged_history (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "staged_history" VALUES('6b6c70ad956a4f1f4873497f2c5e20ff','{"url":"https://a.example/","kind":"html","title":"home","depth":0,"etag":"\"2\"","modified":null,"digest":"f058ebc73ef364bd3f0021b54ce0bf15","links":["https://a.example/later-list","https://a.example/moved","https://a.example/broken"],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a"}');
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    last_commit BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
, running BIGINT NOT NULL DEFAULT 0);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 1, "pending": 2, "change:changed": 1, "starts": 1, "pages": 4, "seen_items": 1, "requests": 10, "status:200": 1, "bytes": 202, "elapsed": 45.0, "logins": 0, "retries": 5, "status:302": 1, "status:500": 4, "gaps": 1, "failure:status": 1, "failed_gaps": 1}',0);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
