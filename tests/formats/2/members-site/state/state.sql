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
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0,0.0,'["https://a.example/pot", "{\"home\":\"https://a.example\",\"basic\":\"VQy|ZXmxIMWpXk\"}", 3]',NULL);
CREATE TABLE item_keys (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "memory" VALUES('6b6c70ad956a4f1f4873497f2c5e20ff','{"url":"https://a.example/","kind":"html","title":"home","depth":0,"etag":"\"1\"","modified":null,"digest":"43263d0bfe2c79e44887d0eea8af8a28","links":[],"reported":true,"crawl":"0981e9dd7a79d66a09b2e2ffccdff929"}');
INSERT INTO "memory" VALUES('0a23d591116b8be25ace3482e4ef5cdd','{"url":"https://a.example/pot","kind":"html","title":"pot","depth":0,"etag":"\"1\"","modified":null,"digest":"93486329b6ceb34b9b20bd6e3f2b1889","links":[],"reported":true,"crawl":"0981e9dd7a79d66a09b2e2ffccdff929"}');
INSERT INTO "memory" VALUES('353d7df144dc74ba3db0e1d0e4c2d674','{"url":"https://a.example/tea","kind":"html","title":"tea","depth":0,"etag":"\"1\"","modified":null,"digest":"5aa90386a3ed7f3036e5f5fbd07fd4a9","links":[],"reported":true,"crawl":"0981e9dd7a79d66a09b2e2ffccdff929"}');
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "a site", "start URLs": "0c10e11897dc54861a5e4fdfd518a385", "bounds": "893a16e374f3eca0facfaa5c1eeaf532", "outputs": "614006876f4040fb72ffafb1f2831de2"}');
INSERT INTO "notes" VALUES('started','1798750394.509019');
INSERT INTO "notes" VALUES('name','site-a.example');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('closed','empty');
INSERT INTO "notes" VALUES('delivered','3');
INSERT INTO "notes" VALUES('state','{}');
INSERT INTO "notes" VALUES('finished','finished');
INSERT INTO "notes" VALUES('unmet','[]');
INSERT INTO "notes" VALUES('run','1');
CREATE TABLE once_marks (key TEXT PRIMARY KEY);
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'items','{"url":"https://a.example/","status":200,"kind":"html","title":"home","depth":0,"etag":"\"1\"","links":[],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E686F6D653C2F7469746C653E3C2F686561643E3C626F64793E3C6D61696E3E3C68313E686F6D653C2F68313E3C703E416C6C2061626F757420686F6D652E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(2,'items','{"url":"https://a.example/tea","status":200,"kind":"html","title":"tea","depth":0,"etag":"\"1\"","links":[],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E7465613C2F7469746C653E3C2F686561643E3C626F64793E3C6D61696E3E3C68313E7465613C2F68313E3C703E416C6C2061626F7574207465612E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(3,'items','{"url":"https://a.example/pot","status":200,"kind":"html","title":"pot","depth":0,"etag":"\"1\"","links":[],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E706F743C2F7469746C653E3C2F686561643E3C626F64793E3C6D61696E3E3C68313E706F743C2F68313E3C703E416C6C2061626F757420706F742E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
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
INSERT INTO "requests" VALUES(1,'6b6c70ad956a4f1f4873497f2c5e20ff','a.example','https://a.example/',0,0,NULL,'{"home":"https://a.example","basic":"VQy|ZXmxIMWpXk"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(2,'e8dc4649fd1ee2134254020859901085','a.example','https://a.example/sitemap.xml',0,0,NULL,'{"step":"sitemap","home":"https://a.example","basic":"VQy|ZXmxIMWpXk"}',2,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(3,'353d7df144dc74ba3db0e1d0e4c2d674','a.example','https://a.example/tea',0,0,'https://a.example/sitemap.xml','{"home":"https://a.example","basic":"VQy|ZXmxIMWpXk"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(4,'0a23d591116b8be25ace3482e4ef5cdd','a.example','https://a.example/pot',0,0,'https://a.example/sitemap.xml','{"home":"https://a.example","basic":"VQy|ZXmxIMWpXk"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION NOT NULL,
    reason TEXT NOT NULL,
    unmet TEXT NOT NULL,
    counts TEXT NOT NULL
);
INSERT INTO "runs" VALUES(1,1.79875039450901889805e+09,1.79875039453999853132e+09,'finished','[]','{"items": 3, "pending": 0, "change:new": 3, "starts": 3, "pages": 3, "seen_items": 3, "requests": 4, "status:200": 4, "bytes": 460, "elapsed": 0, "logins": 0}');
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE staged_history (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    last_commit BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
, running BIGINT NOT NULL DEFAULT 0);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 3, "pending": 0, "change:new": 3, "starts": 3, "pages": 3, "seen_items": 3, "requests": 4, "status:200": 4, "bytes": 460, "elapsed": 0, "logins": 0}',0);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
