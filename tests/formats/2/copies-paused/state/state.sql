PRAGMA application_id = 1953658732;
PRAGMA user_version = 2;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE baseline (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE claims (key TEXT PRIMARY KEY);
INSERT INTO "claims" VALUES('a14e38286331dd5cacb72409725f9b54');
INSERT INTO "claims" VALUES('890dc0f9f501e14cc66c757a6f094b36');
CREATE TABLE cookies (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
, longest_wait DOUBLE PRECISION NOT NULL DEFAULT 300, probe TEXT NOT NULL DEFAULT '', down_since DOUBLE PRECISION);
INSERT INTO "hosts" VALUES('',NULL,0.0,0.0,300.0,'',NULL);
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0,0.0,'["https://a.example/tea", "", 3]',NULL);
CREATE TABLE item_keys (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "a site", "start URLs": "29677cac5cc2597cf3466192e61311ae", "bounds": "422220594315db24bca7d13b6ac9acfb", "outputs": "f1f6dd9a3a62a3e3ac9354cab5cd6248"}');
INSERT INTO "notes" VALUES('started','1798601121.5530024');
INSERT INTO "notes" VALUES('name','site-a.example');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('delivered','2');
CREATE TABLE once_marks (key TEXT PRIMARY KEY);
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'items','{"url":"https://a.example/","status":200,"kind":"html","title":"home","depth":0,"etag":"\"1\"","links":["https://a.example/tea","https://a.example/later-copy"],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E686F6D653C2F7469746C653E3C2F686561643E3C626F64793E3C6120687265663D222F746561223E6C696E6B3C2F613E3C6120687265663D222F6C617465722D636F7079223E6C696E6B3C2F613E3C6D61696E3E3C68313E686F6D653C2F68313E3C703E416C6C2061626F757420686F6D652E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(2,'items','{"url":"https://a.example/tea","status":200,"kind":"html","title":"tea","depth":1,"etag":"\"1\"","links":[],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E7465613C2F7469746C653E3C2F686561643E3C626F64793E3C6D61696E3E3C68313E7465613C2F68313E3C703E416C6C2061626F7574207465612E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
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
INSERT INTO "requests" VALUES(2,'353d7df144dc74ba3db0e1d0e4c2d674','a.example','https://a.example/tea',1,0,'https://a.example/','',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(3,'a500cae72124a4424fa59ff32201d062','a.example','https://a.example/later-copy',1,0,'https://a.example/','',0,NULL,0,0.0,0,0,0,'','',300.0,NULL,0);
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
INSERT INTO "staged_history" VALUES('6b6c70ad956a4f1f4873497f2c5e20ff','{"url":"https://a.example/","kind":"html","title":"home","depth":0,"etag":"\"1\"","modified":null,"digest":"63ec9da1e1c1ced95aef38fe63db154e","links":["https://a.example/tea","https://a.example/later-copy"],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a","text":[[2,null,null,true],[[1,"home","","# home\n\nAll about home."]]],"metadata":{"description":null,"lang":null,"canonical":null,"author":null,"published":null,"modified":null}}');
INSERT INTO "staged_history" VALUES('353d7df144dc74ba3db0e1d0e4c2d674','{"url":"https://a.example/tea","kind":"html","title":"tea","depth":1,"etag":"\"1\"","modified":null,"digest":"5aa90386a3ed7f3036e5f5fbd07fd4a9","links":[],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a","text":[[2,null,null,true],[[1,"tea","","# tea\n\nAll about tea."]]],"metadata":{"description":null,"lang":null,"canonical":null,"author":null,"published":null,"modified":null}}');
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    last_commit BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
, running BIGINT NOT NULL DEFAULT 0);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 2, "pending": 1, "change:new": 2, "starts": 1, "pages": 2, "seen_items": 2, "requests": 3, "status:200": 2, "bytes": 292, "elapsed": 20.0, "logins": 0}',0);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
