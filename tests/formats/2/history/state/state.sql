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
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0,0.0,'["https://a.example/beyond", "", 3]',NULL);
CREATE TABLE item_keys (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "memory" VALUES('6b6c70ad956a4f1f4873497f2c5e20ff','{"url":"https://a.example/","kind":"html","title":"home","depth":0,"etag":"\"1\"","modified":null,"digest":"6af6750c0592e517fe266b130e0ad3b4","links":["https://a.example/early","https://a.example/later-list","https://a.example/moved"],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a","text":[[2,"main",null,true],[[1,"home","","# home\n\nAll about home."]]],"chunks":{"f29cb29e8ff215cac8a52c87":"04efd60bda334e00"}}');
INSERT INTO "memory" VALUES('24a6368f2f4fd73dd1ef53b640c04006','{"url":"https://a.example/later-list","kind":"html","title":"list","depth":1,"etag":"\"1\"","modified":null,"digest":"a285086dffa1c4e30f7afc0e7567a029","links":["https://a.example/leaf"],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a","text":[[2,"main",null,true],[[1,"list","","# list\n\nAll about list."]]],"chunks":{"d41a164eb1bc44cdb48b5b23":"f86ef31dd42c7b93"}}');
INSERT INTO "memory" VALUES('690bf42140409abdf68055351d965cce','{"url":"https://a.example/early","kind":"html","title":"early","depth":1,"etag":"\"1\"","modified":null,"digest":"ff0ebec4d4cc48c834cdfb2c81e5cd2f","links":["https://a.example/deep"],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a","text":[[2,"main",null,true],[[1,"early","","# early\n\nAll about early."]]],"chunks":{"1c3b354c7f4de82c05d12fa0":"003d1d597f10ef96"}}');
INSERT INTO "memory" VALUES('58e42b95b6e5512a80bc200c38942933','{"url":"https://a.example/later-target","kind":"html","title":"target","depth":1,"etag":"\"1\"","modified":null,"digest":"8503dea816287ce3212a6b22af1cb2f8","links":["https://a.example/beyond"],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a","text":[[2,"main",null,true],[[1,"target","","# target\n\nAll about target."]]],"via":"https://a.example/moved","chunks":{"42fcedd1ea796505af4f193a":"e9d7979ff412a2a8"}}');
INSERT INTO "memory" VALUES('c45ac1da74575e1b9ac235198c2d01d4','{"url":"https://a.example/deep","kind":"html","title":"deep","depth":2,"etag":"\"1\"","modified":null,"digest":"83dbdb7301a66cce61b532a65ab26513","links":[],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a","text":[[2,"main",null,true],[[1,"deep","","# deep\n\nAll about deep."]]],"chunks":{"8c897ed46db0ad9989be883c":"b8b86477920f6e46"}}');
INSERT INTO "memory" VALUES('e6b34cc04aadffa79e23a6caca7c6fa4','{"url":"https://a.example/leaf","kind":"html","title":"leaf","depth":2,"etag":"\"1\"","modified":null,"digest":"fecaeb0e576b906e718dcf1b70da1eff","links":[],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a","text":[[2,"main",null,true],[[1,"leaf","","# leaf\n\nAll about leaf."]]],"chunks":{"608cb9cfee6bbe5652601d7c":"adc9132d381d2d8a"}}');
INSERT INTO "memory" VALUES('9813d70d3ac2b910d11daa8e41cad636','{"url":"https://a.example/beyond","kind":"html","title":"beyond","depth":2,"etag":"\"1\"","modified":null,"digest":"a6fd68e4fa3117db69d0a5b92b7c9ae2","links":[],"reported":true,"crawl":"3037d04b7fc75f785bcf50dce612531a","text":[[2,"main",null,true],[[1,"beyond","","# beyond\n\nAll about beyond."]]],"chunks":{"885ac7c5801fa24cacd91f3d":"7fd79db2fc52f979"}}');
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "a site", "start URLs": "29677cac5cc2597cf3466192e61311ae", "bounds": "422220594315db24bca7d13b6ac9acfb", "outputs": "9d04ead7e7826d0bb12bf9f9cff1c0dd"}');
INSERT INTO "notes" VALUES('started','1798284688.8660102');
INSERT INTO "notes" VALUES('name','site-a.example');
INSERT INTO "notes" VALUES('output:"<folder>/chunks.jsonl"','978');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('closed','empty');
INSERT INTO "notes" VALUES('output:"<folder>/markdown"','7');
INSERT INTO "notes" VALUES('delivered','7');
INSERT INTO "notes" VALUES('state','{}');
INSERT INTO "notes" VALUES('finished','finished');
INSERT INTO "notes" VALUES('unmet','[]');
INSERT INTO "notes" VALUES('run','1');
CREATE TABLE once_marks (key TEXT PRIMARY KEY);
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'items','{"url":"https://a.example/","status":200,"kind":"html","title":"home","depth":0,"etag":"\"1\"","links":["https://a.example/early","https://a.example/later-list","https://a.example/moved"],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E686F6D653C2F7469746C653E3C2F686561643E3C626F64793E3C6120687265663D222F6561726C79223E6C696E6B3C2F613E3C6120687265663D222F6C617465722D6C697374223E6C696E6B3C2F613E3C6120687265663D222F6D6F766564223E6C696E6B3C2F613E3C6D61696E3E3C68313E686F6D653C2F68313E3C703E416C6C2061626F757420686F6D652E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(2,'markdown','["https://a.example/","---\nurl: \"https://a.example/\"\ntitle: \"home\"\n---\n\n# home\n\nAll about home.\n"]',NULL);
INSERT INTO "records" VALUES(3,'chunks','{"id":"f29cb29e8ff215cac8a52c87","url":"https://a.example/","title":"home","headings":["home"],"text":"# home\n\nAll about home."}',NULL);
INSERT INTO "records" VALUES(4,'items','{"url":"https://a.example/early","status":200,"kind":"html","title":"early","depth":1,"etag":"\"1\"","links":["https://a.example/deep"],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E6561726C793C2F7469746C653E3C2F686561643E3C626F64793E3C6120687265663D222F64656570223E6C696E6B3C2F613E3C6D61696E3E3C68313E6561726C793C2F68313E3C703E416C6C2061626F7574206561726C792E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(5,'markdown','["https://a.example/early","---\nurl: \"https://a.example/early\"\ntitle: \"early\"\n---\n\n# early\n\nAll about early.\n"]',NULL);
INSERT INTO "records" VALUES(6,'chunks','{"id":"1c3b354c7f4de82c05d12fa0","url":"https://a.example/early","title":"early","headings":["early"],"text":"# early\n\nAll about early."}',NULL);
INSERT INTO "records" VALUES(7,'items','{"url":"https://a.example/later-list","status":200,"kind":"html","title":"list","depth":1,"etag":"\"1\"","links":["https://a.example/leaf"],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E6C6973743C2F7469746C653E3C2F686561643E3C626F64793E3C6120687265663D222F6C656166223E6C696E6B3C2F613E3C6D61696E3E3C68313E6C6973743C2F68313E3C703E416C6C2061626F7574206C6973742E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(8,'markdown','["https://a.example/later-list","---\nurl: \"https://a.example/later-list\"\ntitle: \"list\"\n---\n\n# list\n\nAll about list.\n"]',NULL);
INSERT INTO "records" VALUES(9,'chunks','{"id":"d41a164eb1bc44cdb48b5b23","url":"https://a.example/later-list","title":"list","headings":["list"],"text":"# list\n\nAll about list."}',NULL);
INSERT INTO "records" VALUES(10,'redirects','["3212f439dacfc4eaca436fae2c5c27df",false,"https://a.example/later-target",null]',NULL);
INSERT INTO "records" VALUES(11,'items','{"url":"https://a.example/later-target","status":200,"kind":"html","title":"target","depth":1,"etag":"\"1\"","links":["https://a.example/beyond"],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E7461726765743C2F7469746C653E3C2F686561643E3C626F64793E3C6120687265663D222F6265796F6E64223E6C696E6B3C2F613E3C6D61696E3E3C68313E7461726765743C2F68313E3C703E416C6C2061626F7574207461726765742E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(12,'markdown','["https://a.example/later-target","---\nurl: \"https://a.example/later-target\"\ntitle: \"target\"\n---\n\n# target\n\nAll about target.\n"]',NULL);
INSERT INTO "records" VALUES(13,'chunks','{"id":"42fcedd1ea796505af4f193a","url":"https://a.example/later-target","title":"target","headings":["target"],"text":"# target\n\nAll about target."}',NULL);
INSERT INTO "records" VALUES(14,'items','{"url":"https://a.example/leaf","status":200,"kind":"html","title":"leaf","depth":2,"etag":"\"1\"","links":[],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E6C6561663C2F7469746C653E3C2F686561643E3C626F64793E3C6D61696E3E3C68313E6C6561663C2F68313E3C703E416C6C2061626F7574206C6561662E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(15,'markdown','["https://a.example/leaf","---\nurl: \"https://a.example/leaf\"\ntitle: \"leaf\"\n---\n\n# leaf\n\nAll about leaf.\n"]',NULL);
INSERT INTO "records" VALUES(16,'chunks','{"id":"608cb9cfee6bbe5652601d7c","url":"https://a.example/leaf","title":"leaf","headings":["leaf"],"text":"# leaf\n\nAll about leaf."}',NULL);
INSERT INTO "records" VALUES(17,'items','{"url":"https://a.example/deep","status":200,"kind":"html","title":"deep","depth":2,"etag":"\"1\"","links":[],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E646565703C2F7469746C653E3C2F686561643E3C626F64793E3C6D61696E3E3C68313E646565703C2F68313E3C703E416C6C2061626F757420646565702E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(18,'markdown','["https://a.example/deep","---\nurl: \"https://a.example/deep\"\ntitle: \"deep\"\n---\n\n# deep\n\nAll about deep.\n"]',NULL);
INSERT INTO "records" VALUES(19,'chunks','{"id":"8c897ed46db0ad9989be883c","url":"https://a.example/deep","title":"deep","headings":["deep"],"text":"# deep\n\nAll about deep."}',NULL);
INSERT INTO "records" VALUES(20,'items','{"url":"https://a.example/beyond","status":200,"kind":"html","title":"beyond","depth":2,"etag":"\"1\"","links":[],"change":"new"}',X'746578742F68746D6C3B20636861727365743D7574662D380A3C21646F63747970652068746D6C3E3C68746D6C3E3C686561643E3C7469746C653E6265796F6E643C2F7469746C653E3C2F686561643E3C626F64793E3C6D61696E3E3C68313E6265796F6E643C2F68313E3C703E416C6C2061626F7574206265796F6E642E3C2F703E3C2F6D61696E3E3C2F626F64793E3C2F68746D6C3E');
INSERT INTO "records" VALUES(21,'markdown','["https://a.example/beyond","---\nurl: \"https://a.example/beyond\"\ntitle: \"beyond\"\n---\n\n# beyond\n\nAll about beyond.\n"]',NULL);
INSERT INTO "records" VALUES(22,'chunks','{"id":"885ac7c5801fa24cacd91f3d","url":"https://a.example/beyond","title":"beyond","headings":["beyond"],"text":"# beyond\n\nAll about beyond."}',NULL);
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
INSERT INTO "requests" VALUES(3,'24a6368f2f4fd73dd1ef53b640c04006','a.example','https://a.example/later-list',1,0,'https://a.example/','',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(4,'3212f439dacfc4eaca436fae2c5c27df','a.example','https://a.example/moved',1,0,'https://a.example/','',1,NULL,6,0.0,0,0,0,'302','https://a.example/later-target',300.0,NULL,0);
INSERT INTO "requests" VALUES(5,'c45ac1da74575e1b9ac235198c2d01d4','a.example','https://a.example/deep',2,0,'https://a.example/early','',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(6,'e6b34cc04aadffa79e23a6caca7c6fa4','a.example','https://a.example/leaf',2,0,'https://a.example/later-list','',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(7,'58e42b95b6e5512a80bc200c38942933','a.example','https://a.example/later-target',1,0,'https://a.example/','{"chain":["https://a.example/moved"],"login":"e7858992"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(8,'9813d70d3ac2b910d11daa8e41cad636','a.example','https://a.example/beyond',2,0,'https://a.example/later-target','',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION NOT NULL,
    reason TEXT NOT NULL,
    unmet TEXT NOT NULL,
    counts TEXT NOT NULL
);
INSERT INTO "runs" VALUES(1,1.79828468886601018908e+09,1.79828468891899728773e+09,'finished','[]','{"items": 7, "pending": 0, "change:new": 7, "starts": 1, "pages": 7, "seen_items": 7, "requests": 8, "status:200": 7, "bytes": 1016, "elapsed": 0, "logins": 0, "status:302": 1}');
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE staged_history (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    last_commit BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
, running BIGINT NOT NULL DEFAULT 0);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 7, "pending": 0, "change:new": 7, "starts": 1, "pages": 7, "seen_items": 7, "requests": 8, "status:200": 7, "bytes": 1016, "elapsed": 0, "logins": 0, "status:302": 1}',0);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
