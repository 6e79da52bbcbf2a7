PRAGMA application_id = 1953658732;
PRAGMA user_version = 3;
PRAGMA journal_mode = wal;
BEGIN TRANSACTION;
CREATE TABLE claims (key TEXT PRIMARY KEY);
CREATE TABLE cookies (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE copy_history (job BIGINT, key TEXT, digest TEXT, PRIMARY KEY (job, key, digest));
CREATE TABLE counters (key TEXT, worker TEXT, entry TEXT NOT NULL, PRIMARY KEY (key, worker));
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
INSERT INTO "hosts" VALUES('127.0.0.2',NULL,1000000000.0,0.0,0.0,'["http://127.0.0.2/", "", 3]',NULL);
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
INSERT INTO "jobs" VALUES(1,'{"kind": "a site", "file": null, "arguments": {}, "unclaimed": null}');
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
INSERT INTO "notes" VALUES('identity','{"kind": "a site", "start URLs": "157f3b9f81a2d86371ebc14e1e881a0e", "bounds": "422220594315db24bca7d13b6ac9acfb", "outputs": "056938fb3f852e08ad657ec46cd1f67e"}');
INSERT INTO "notes" VALUES('job','1');
INSERT INTO "notes" VALUES('started','1798695445.2419891');
INSERT INTO "notes" VALUES('arguments','{}');
INSERT INTO "notes" VALUES('attributes','null');
INSERT INTO "notes" VALUES('code','"eb4abcda3f3c7dc66bd7d549225fb503"');
INSERT INTO "notes" VALUES('command','null');
INSERT INTO "notes" VALUES('name','"site-127.0.0.2-1"');
INSERT INTO "notes" VALUES('spider','null');
INSERT INTO "notes" VALUES('trial','false');
INSERT INTO "notes" VALUES('seeded','true');
INSERT INTO "notes" VALUES('delivered','1');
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
INSERT INTO "records" VALUES(1,'items','{"url":"http://127.0.0.2/","status":200,"kind":"html","title":"home","depth":0,"etag":null,"links":["http://127.0.0.2/later"],"change":"new","markdown":"[link](http://127.0.0.2/later)\n"}',NULL,NULL);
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
INSERT INTO "requests" VALUES(1,'f568f5b9097a896e274fcc58decd73c3','127.0.0.2','http://127.0.0.2/',0,0,NULL,'',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(2,'4250a10a90b4565df90ef37a01cc9d7a','127.0.0.2','http://127.0.0.2/later',1,0,'http://127.0.0.2/','',1,NULL,0,0.0,0,0,0,'','',300.0,NULL,0);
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
INSERT INTO "staged_history" VALUES('f568f5b9097a896e274fcc58decd73c3','{"url":"http://127.0.0.2/","kind":"html","title":"home","depth":0,"etag":null,"modified":null,"digest":"3eedc447714b5b4cbecb90e8261b16e7","links":["http://127.0.0.2/later"],"reported":true,"crawl":"b71085d3e6d347a87747555a0d541376","text":[[3,null,null,true],[[0,"","","[link](http://127.0.0.2/later)"]]]}');
CREATE TABLE staged_once (key TEXT PRIMARY KEY, found BIGINT NOT NULL);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    epoch BIGINT NOT NULL,
    expires DOUBLE PRECISION,
    commits BIGINT NOT NULL DEFAULT 0,
    counts TEXT NOT NULL DEFAULT '{}'
, running BIGINT NOT NULL DEFAULT 0, last_run DOUBLE PRECISION, state TEXT, lost_data TEXT);
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 1, "pending": 1, "pages": 2, "change:new": 1, "starts": 1, "seen_items": 1, "requests": 2, "status:200": 1, "bytes": 98, "event:proxied": 1, "elapsed": 0.3581298109929776, "logins": 0}',0,4000000000.0,NULL,NULL);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
CREATE INDEX items_of_page ON item_history (job, page);
CREATE INDEX log_of_recording ON recording_log (recording, seq);
COMMIT;
