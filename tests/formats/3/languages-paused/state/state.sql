PRAGMA application_id = 1953658732;
PRAGMA user_version = 3;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE claims (key TEXT PRIMARY KEY);
CREATE TABLE cookies (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE copy_history (job BIGINT, key TEXT, digest TEXT, PRIMARY KEY (job, key, digest));
CREATE TABLE counters (key TEXT, worker TEXT, entry TEXT NOT NULL, PRIMARY KEY (key, worker));
INSERT INTO "counters" VALUES('8b83070c00eeec1849e0db493114b1c1','local','["fr", 2]');
INSERT INTO "counters" VALUES('87fc5a53de4d15324ce6f088a9091c98','local','["de", 2]');
CREATE TABLE crawl_ids (job BIGINT, id TEXT, unmet TEXT, PRIMARY KEY (job, id));
CREATE TABLE download_history (job BIGINT, path TEXT, key TEXT NOT NULL, PRIMARY KEY (job, path));
CREATE TABLE downloads (path TEXT PRIMARY KEY, key TEXT NOT NULL);
CREATE TABLE earlier_history (
    recording BIGINT,
    name TEXT,
    key TEXT,
    value TEXT,
    PRIMARY KEY (recording, name, key)
);
CREATE TABLE evidence (
    seq INTEGER PRIMARY KEY,
    url TEXT NOT NULL,
    problem TEXT NOT NULL,
    request BIGINT NOT NULL UNIQUE,
    about TEXT NOT NULL,
    data BLOB NOT NULL
);
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
, longest_wait DOUBLE PRECISION NOT NULL DEFAULT 300, probe TEXT NOT NULL DEFAULT '', down_since DOUBLE PRECISION);
INSERT INTO "hosts" VALUES('',NULL,0.0,0.0,300.0,'',NULL);
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0,0.0,'["https://a.example/tea", "{\"headers\":{\"Accept-Language\":\"fr\",\"Authorization\":\"Bearer ann\"},\"home\":\"https://a.example\",\"has_logged_in\":true}", 3]',NULL);
CREATE TABLE item_copies (key TEXT, digest TEXT, PRIMARY KEY (key, digest));
CREATE TABLE item_history (
    job BIGINT,
    key TEXT,
    digest TEXT NOT NULL,
    fields TEXT NOT NULL,
    page TEXT NOT NULL,
    extent TEXT NOT NULL,
    other_extent TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (job, key)
);
CREATE TABLE item_keys (key TEXT PRIMARY KEY, digest TEXT NOT NULL, fields TEXT NOT NULL DEFAULT '', page TEXT NOT NULL DEFAULT '', reserve TEXT);
CREATE TABLE jobs (id BIGINT PRIMARY KEY, identity TEXT NOT NULL);
INSERT INTO "jobs" VALUES(1,'{"kind": "the spider ''languages''", "file": "<formats>/crawls_3.py", "arguments": {}, "unclaimed": null}');
CREATE TABLE known_hosts (job BIGINT, name TEXT, PRIMARY KEY (job, name));
CREATE TABLE known_pages (
    job BIGINT,
    key TEXT,
    is_listing BIGINT NOT NULL,
    has_failed BIGINT NOT NULL,
    is_excused BIGINT NOT NULL,
    PRIMARY KEY (job, key)
);
CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "notes" VALUES('holds_items','false');
INSERT INTO "notes" VALUES('identity','{"kind": "the spider ''languages''", "start URLs": "4f53cda18c2baa0c0354bb5f9a3ecbe5", "bounds": "8afec27b2af8982c51356301cbd6bd6e", "arguments": "4f53cda18c2baa0c0354bb5f9a3ecbe5"}');
INSERT INTO "notes" VALUES('job','1');
INSERT INTO "notes" VALUES('started','1798695431.8489819');
INSERT INTO "notes" VALUES('arguments','{}');
INSERT INTO "notes" VALUES('attributes','{}');
INSERT INTO "notes" VALUES('code','"17d149f2f1040ec9d0a141ee76cab06a"');
INSERT INTO "notes" VALUES('command','null');
INSERT INTO "notes" VALUES('name','"languages"');
INSERT INTO "notes" VALUES('spider','["<formats>/crawls_3.py:languages"]');
INSERT INTO "notes" VALUES('trial','false');
INSERT INTO "notes" VALUES('seeded','true');
INSERT INTO "notes" VALUES('delivered','4');
CREATE TABLE once_history (job BIGINT, key TEXT, found BIGINT, PRIMARY KEY (job, key));
CREATE TABLE once_item_history (job BIGINT, key TEXT, mark TEXT, PRIMARY KEY (job, key, mark));
CREATE TABLE once_items (key TEXT, mark TEXT, PRIMARY KEY (key, mark));
CREATE TABLE page_history (job BIGINT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (job, key));
CREATE TABLE recorded_bodies (
    digest TEXT PRIMARY KEY,
    first_recording BIGINT NOT NULL,
    last_recording BIGINT NOT NULL,
    data BLOB NOT NULL
);
CREATE TABLE recording_log (seq INTEGER PRIMARY KEY, recording BIGINT NOT NULL, data BLOB NOT NULL);
CREATE TABLE recordings (
    id BIGINT PRIMARY KEY,
    job BIGINT NOT NULL,
    started DOUBLE PRECISION NOT NULL,
    items BIGINT,
    is_good BIGINT NOT NULL
);
CREATE TABLE records (seq INTEGER PRIMARY KEY, channel TEXT NOT NULL, text TEXT NOT NULL, blob BLOB, worker TEXT);
INSERT INTO "records" VALUES(1,'items','{"title":"home","language":"fr"}',NULL,NULL);
INSERT INTO "records" VALUES(2,'items','{"title":"home","language":"de"}',NULL,NULL);
INSERT INTO "records" VALUES(3,'items','{"title":"tea","language":"de"}',NULL,NULL);
INSERT INTO "records" VALUES(4,'items','{"title":"tea","language":"fr"}',NULL,NULL);
CREATE TABLE removed_keys (key TEXT PRIMARY KEY);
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
INSERT INTO "requests" VALUES(1,'6b6c70ad956a4f1f3c2afce2ffdb07a7','a.example','https://a.example/',0,0,NULL,'{"headers":{"Accept-Language":"de","Authorization":"Bearer ann"},"home":"https://a.example","has_logged_in":true}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(2,'6b6c70ad956a4f1fe52bcd1070dcc5ec','a.example','https://a.example/',0,0,NULL,'{"headers":{"Accept-Language":"fr","Authorization":"Bearer ann"},"home":"https://a.example","has_logged_in":true}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(3,'353d7df144dc74ba6371d817ea94ac63','a.example','https://a.example/tea',1,0,'https://a.example/','{"headers":{"Accept-Language":"fr","Authorization":"Bearer ann"},"home":"https://a.example","has_logged_in":true}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(4,'c64d2f3475bad9bb02acd1cc06d3d403','a.example','https://a.example/later',1,0,'https://a.example/','{"headers":{"Accept-Language":"fr","Authorization":"Bearer ann"},"home":"https://a.example","has_logged_in":true}',0,NULL,0,0.0,0,0,0,'','',300.0,NULL,0);
INSERT INTO "requests" VALUES(5,'353d7df144dc74bac43ac531ad88f5e4','a.example','https://a.example/tea',1,0,'https://a.example/','{"headers":{"Accept-Language":"de","Authorization":"Bearer ann"},"home":"https://a.example","has_logged_in":true}',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(6,'c64d2f3475bad9bb6a7cf1d9ae8ca323','a.example','https://a.example/later',1,0,'https://a.example/','{"headers":{"Accept-Language":"de","Authorization":"Bearer ann"},"home":"https://a.example","has_logged_in":true}',0,NULL,0,0.0,0,0,0,'','',300.0,NULL,0);
CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION NOT NULL,
    reason TEXT NOT NULL,
    unmet TEXT NOT NULL,
    counts TEXT NOT NULL
, job BIGINT NOT NULL DEFAULT 1, extent TEXT NOT NULL DEFAULT '', max_pages BIGINT, accepted BIGINT NOT NULL DEFAULT 0);
CREATE TABLE sender_lines (
    seq INTEGER PRIMARY KEY,
    host TEXT NOT NULL,
    worker TEXT NOT NULL,
    UNIQUE (host, worker)
);
CREATE TABLE senders (
    host TEXT PRIMARY KEY,
    worker TEXT,
    not_before DOUBLE PRECISION DEFAULT 0,
    longest_wait DOUBLE PRECISION NOT NULL DEFAULT 0
);
CREATE TABLE skips (key TEXT PRIMARY KEY, url TEXT NOT NULL, reason TEXT NOT NULL, parent TEXT);
CREATE TABLE staged_history (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE staged_once (key TEXT PRIMARY KEY, found BIGINT NOT NULL);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    commits BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
, running BIGINT NOT NULL DEFAULT 0, last_run DOUBLE PRECISION, state TEXT, lost_data TEXT);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 4, "pending": 2, "starts": 2, "pages": 4, "seen_items": 4, "filled:title": 4, "filled:language": 4, "requests": 6, "status:200": 4, "bytes": 146, "elapsed": 20.0, "logins": 0}',0,4000000000.0,'{"pages":4}',NULL);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
CREATE INDEX items_of_page ON item_history (job, page);
CREATE INDEX log_of_recording ON recording_log (recording, seq);
COMMIT;
