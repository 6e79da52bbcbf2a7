PRAGMA application_id = 1953658732;
PRAGMA user_version = 2;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE baseline (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE claims (key TEXT PRIMARY KEY);
CREATE TABLE cookies (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "cookies" VALUES('["default", "a.example"]','[["plain", "1", "a.example", "/", true, false, true, null], ["narrow", "4", "a.example", "/elsewhere", true, false, false, null], ["secure", "2", "a.example", "/", true, true, false, null], ["wide", "3", "a.example", "/", false, false, false, null]]');
INSERT INTO "cookies" VALUES('["guest", "a.example"]','[["guest", "5", "a.example", "/", true, false, false, null]]');
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
, longest_wait DOUBLE PRECISION NOT NULL DEFAULT 300, probe TEXT NOT NULL DEFAULT '', down_since DOUBLE PRECISION);
INSERT INTO "hosts" VALUES('',NULL,0.0,0.0,300.0,'',NULL);
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0,0.0,'["https://a.example/shop/later-blocked", "{\"step\":\"read\"}", 3]',NULL);
INSERT INTO "hosts" VALUES('sub.a.example',NULL,1000000000.0,0.0,0.0,'["https://sub.a.example/shop/later-subdomain", "{\"step\":\"read\"}", 3]',NULL);
CREATE TABLE item_keys (key TEXT PRIMARY KEY, digest TEXT NOT NULL);
CREATE TABLE memory (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('identity','{"kind": "the spider ''shop''", "start URLs": "a6ec5f5a172f58d134d00fa17ac2d501", "bounds": "e162db2d8dd9fbb3da4fb35e48918daa", "arguments": "4f53cda18c2baa0c0354bb5f9a3ecbe5"}');
INSERT INTO "notes" VALUES('started','1798284683.1450195');
INSERT INTO "notes" VALUES('name','shop');
INSERT INTO "notes" VALUES('output:"<folder>/items.jsonl"','262');
INSERT INTO "notes" VALUES('arguments','{}');
INSERT INTO "notes" VALUES('seeded','');
INSERT INTO "notes" VALUES('output:"<folder>/items.csv"','["542843e5395ec0e894b6d3fd3588b2853ddeaabc1ffc9f57438bad13bf2281e1", "e7f3a11d244c462e5e3a9ddc85833cbb9a8ae975cb542435c7db23824f021161"]');
INSERT INTO "notes" VALUES('delivered','14');
INSERT INTO "notes" VALUES('closed','empty');
INSERT INTO "notes" VALUES('state','{"basket":["tea"]}');
INSERT INTO "notes" VALUES('finished','finished');
INSERT INTO "notes" VALUES('unmet','[]');
INSERT INTO "notes" VALUES('run','1');
CREATE TABLE once_marks (key TEXT PRIMARY KEY);
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB);
INSERT INTO "records" VALUES(1,'items','{"title":"shop"}',NULL);
INSERT INTO "records" VALUES(2,'items','{"title":"narrow"}',NULL);
INSERT INTO "records" VALUES(3,'items','{"title":"secure"}',NULL);
INSERT INTO "records" VALUES(4,'items','{"title":"wide"}',NULL);
INSERT INTO "records" VALUES(5,'items','{"title":"guest"}',NULL);
INSERT INTO "records" VALUES(6,'items','{"title":"subdomain"}',NULL);
INSERT INTO "records" VALUES(7,'items','{"title":"order"}',NULL);
INSERT INTO "records" VALUES(8,'items','{"title":"plain"}',NULL);
INSERT INTO "records" VALUES(9,'items','{"title":"insecure"}',NULL);
INSERT INTO "records" VALUES(10,'items','{"title":"guest"}',NULL);
INSERT INTO "records" VALUES(11,'items','{"title":"receipt"}',NULL);
INSERT INTO "records" VALUES(12,'items','{"title":"file"}',NULL);
INSERT INTO "records" VALUES(13,'items','{"title":"flaky"}',NULL);
INSERT INTO "records" VALUES(14,'items','{"title":"blocked"}',NULL);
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
INSERT INTO "requests" VALUES(1,'88d3f9e1c45ceef6780dd188260b3c6d','a.example','https://a.example/shop/',0,0,NULL,'',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(2,'357ca30a2c78d2e455c8d24578afd8c8','a.example','https://a.example/shop/secure',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(3,'8f3aaaaaf67dab83a3bff56dda6bd188','a.example','https://a.example/shop/wide',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(4,'26427f5ac3c9d0397de7e075fea82e6c','a.example','https://a.example/shop/narrow',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(5,'41cf2dfff2e813bf37227b6bddf10b6d','a.example','https://a.example/shop/dropped',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(6,'209b5ff53f63605b0d2d07ec0b341293','a.example','https://a.example/shop/gone',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,5,0.0,0,0,0,'status','{"url":"https://a.example/shop/gone","cause":"status","message":"The server answered HTTP 404 Not Found.","status":404,"parent":"https://a.example/shop/","depth":1,"traceback":null}',300.0,NULL,0);
INSERT INTO "requests" VALUES(7,'6b740e59633327aa2062fdb9908c767d','a.example','https://a.example/private',1,0,'https://a.example/shop/','{"step":"read"}',0,NULL,7,0.0,0,0,0,'robots','',300.0,NULL,0);
INSERT INTO "requests" VALUES(8,'d499f46f73aec4c3231b5416cbdca8f7','a.example','https://a.example/shop/later-plain',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(9,'e2be809f7bc4e7b4ee104c906ce1d533','a.example','https://a.example/shop/alias',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,6,0.0,0,0,0,'302','https://a.example/shop/later-plain',300.0,NULL,0);
INSERT INTO "requests" VALUES(10,'04226b5783933ded5eaff51434842e70','a.example','https://a.example/shop/again',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,6,0.0,0,0,0,'302','https://a.example/shop/secure',300.0,NULL,0);
INSERT INTO "requests" VALUES(11,'372f5ffc5e4e29fdaf68a0c26219efdf','a.example','https://a.example/shop/later-flaky',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,4,1000000000.0,1,0,0,'','200',5.45293386385310441255e-01,NULL,0);
INSERT INTO "requests" VALUES(12,'0df811055bf2d67fe875806ba44763e6','a.example','https://a.example/shop/later-blocked',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,4,1000000000.0,0,1,0,'','200',6.7175449273781850934e-01,NULL,0);
INSERT INTO "requests" VALUES(13,'7bcc6a2f1a8136ae226463db275d8449','a.example','http://a.example/shop/later-insecure',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(14,'0c5393c0eaaf9dc953c841ca4b869935','sub.a.example','https://sub.a.example/shop/later-subdomain',1,0,'https://a.example/shop/','{"step":"read"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(15,'b59048757dd60e02dc99f0efb79680b1','a.example','https://a.example/shop/guest',1,0,'https://a.example/shop/','{"step":"read","session":"guest","home":"https://a.example"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(16,'88a5cefd1d4732483c52983eb752609c','a.example','https://a.example/shop/later-guest',1,0,'https://a.example/shop/','{"step":"read","session":"guest","home":"https://a.example"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(17,'ad5f3a587db93d1a2bc0e63e5d03b171','a.example','https://a.example/shop/later-file',1,0,'https://a.example/shop/','{"step":"saved","save_to":"tea.txt"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(18,'fcd94e9b90cf34fceab4cf5f5a8df4b2','a.example','https://a.example/shop/pay',1,0,'https://a.example/shop/','{"step":"read","method":"POST","headers":{"Content-Type":"application/x-www-form-urlencoded"},"body":"V_|Y+Juv","idempotent":false}',1,NULL,6,0.0,0,0,0,'303','https://a.example/shop/later-receipt',300.0,NULL,0);
INSERT INTO "requests" VALUES(19,'3d381e24f15cc0bc9e7d16bdaa106aef','a.example','https://a.example/shop/later-order',1,7,'https://a.example/shop/','{"step":"read","method":"POST","headers":{"X-Tea":"green"},"body":"{{VDlVE","meta":{"cups":[1,"é"]},"dont_filter":true,"idempotent":false}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(20,'357ca30a2c78d2e460e6bc0b8b2b3c96','a.example','https://a.example/shop/secure',1,0,'https://a.example/shop/','{"step":"read","chain":["https://a.example/shop/again"],"login":"e2c424cd"}',1,'357ca30a2c78d2e455c8d24578afd8c8',8,0.0,0,0,0,'','',300.0,NULL,0);
INSERT INTO "requests" VALUES(21,'d499f46f73aec4c3d97c73391b53cf9b','a.example','https://a.example/shop/later-plain',1,0,'https://a.example/shop/','{"step":"read","chain":["https://a.example/shop/alias"],"login":"e2c424cd"}',1,'d499f46f73aec4c3231b5416cbdca8f7',8,0.0,0,0,0,'','',300.0,NULL,0);
INSERT INTO "requests" VALUES(22,'300de9938ee9269d4f475f4aeb7e650e','a.example','https://a.example/shop/later-receipt',1,0,'https://a.example/shop/','{"step":"read","method":"POST","headers":{"Content-Type":"application/x-www-form-urlencoded"},"body":"V_|Y+Juv","idempotent":false,"chain":["https://a.example/shop/pay"],"as_get":true,"login":"e2c424cd"}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION NOT NULL,
    reason TEXT NOT NULL,
    unmet TEXT NOT NULL,
    counts TEXT NOT NULL
);
INSERT INTO "runs" VALUES(1,1.79828468314501953122e+09,1.79828468353898239138e+09,'finished','[]','{"items": 14, "pending": 0, "starts": 1, "pages": 18, "seen_items": 14, "filled:title": 14, "offsite": 1, "requests": 30, "status:200": 15, "bytes": 1052, "elapsed": 20.58376455307007, "logins": 0, "robots_denied": 1, "retries": 2, "status:429": 1, "blocked": 1, "status:500": 1, "status:302": 2, "status:404": 1, "failure:status": 1, "dropped": 1, "status:303": 1}');
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
INSERT INTO "skips" VALUES('6119e42090c635e9fadc22139ef6d50d','https://other.example/','offsite','https://a.example/shop/');
CREATE TABLE staged_history (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    last_commit BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
, running BIGINT NOT NULL DEFAULT 0);
INSERT INTO "workers" VALUES('local',2,NULL,0,'{"items": 14, "pending": 0, "starts": 1, "pages": 18, "seen_items": 14, "filled:title": 14, "offsite": 1, "requests": 30, "status:200": 15, "bytes": 1052, "elapsed": 20.58376455307007, "logins": 0, "robots_denied": 1, "retries": 2, "status:429": 1, "blocked": 1, "status:500": 1, "status:302": 2, "status:404": 1, "failure:status": 1, "dropped": 1, "status:303": 1}',0);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
COMMIT;
