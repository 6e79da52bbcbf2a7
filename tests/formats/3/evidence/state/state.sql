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
INSERT INTO "evidence" VALUES(1,'https://a.example/tea','failed',2,'["KeyError: ''count''","read",true]',X'28B52FFD60F1019D0B00E6DA532600AD5807D896D6F2F42328E25056A6AD3A927B89022C53184833700D9C8B5D21F4FFFFFFE105460046004A00D4D9D4D8CFCEFEA08736FCBA51D78DA2CEA41EC4F43D5729441DE85C92B7AEEADA96449C7DF665DA0179CC49074C869116726FE3F28E88E4CCBD07E31345C8C9F7A3BAB74852039724791B693ABB71F60486446B4DC2053866C160185CBEADCA71D65A236F25775E7B8B7C5BEB82D88E9C4D87B4238DEC707CDD94C3753ED161081F576E38BA4BF2B62B7A058DE320C8ECDC0F8A9E19C188D64ABD6636CD550A361147EF717042F0752DBB5C9A3C855ED4D973F25DA9ECD9343D02A857A2B86D23B3C10901C7E336983BE97BF686501800D7EA6B5D01D3E58AE62C385C0F0715D8301B02A52FD9158FA170C581C52568B842F0584C1C0A1697163639EBB20F8C75557772E58040E6D3DDD00A9D58A388E343414C673FB1BA0835CACDBD19A95863C30A0068CD19EBCB393004A3C5AD1F50C769254B8D92CF673B5D8B67992236A43A03');
CREATE TABLE hosts (
    name TEXT PRIMARY KEY,
    owner TEXT,
    not_before DOUBLE PRECISION NOT NULL DEFAULT 0,
    delay DOUBLE PRECISION NOT NULL DEFAULT 0
, longest_wait DOUBLE PRECISION NOT NULL DEFAULT 300, probe TEXT NOT NULL DEFAULT '', down_since DOUBLE PRECISION);
INSERT INTO "hosts" VALUES('',NULL,0.0,0.0,300.0,'',NULL);
INSERT INTO "hosts" VALUES('a.example',NULL,1000000000.0,0.0,0.0,'["https://a.example/stock", "{\"fetch_id\":\"3bcada88c6b1c4a9-1\",\"fetched_for\":2,\"source\":\"https://a.example/tea\"}", 3]',NULL);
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
INSERT INTO "jobs" VALUES(1,'{"kind": "the spider ''stock''", "file": "<formats>/crawls_3.py", "arguments": {}, "unclaimed": null}');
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
INSERT INTO "notes" VALUES('identity','{"kind": "the spider ''stock''", "start URLs": "29677cac5cc2597cf3466192e61311ae", "bounds": "8afec27b2af8982c51356301cbd6bd6e", "arguments": "4f53cda18c2baa0c0354bb5f9a3ecbe5"}');
INSERT INTO "notes" VALUES('job','1');
INSERT INTO "notes" VALUES('started','1798695441.6049943');
INSERT INTO "notes" VALUES('arguments','{}');
INSERT INTO "notes" VALUES('attributes','{}');
INSERT INTO "notes" VALUES('code','"a6128288555bc0169c8fe9735f823740"');
INSERT INTO "notes" VALUES('command','null');
INSERT INTO "notes" VALUES('name','"stock"');
INSERT INTO "notes" VALUES('spider','["<formats>/crawls_3.py:stock"]');
INSERT INTO "notes" VALUES('trial','false');
INSERT INTO "notes" VALUES('seeded','true');
INSERT INTO "notes" VALUES('delivered','0');
INSERT INTO "notes" VALUES('finished','"finished"');
INSERT INTO "notes" VALUES('ended','1798695441.6669936');
INSERT INTO "notes" VALUES('unmet','["A callback raised, stalled or crashed on 1 page. At https://a.example/tea: KeyError: ''count''. Mend the code, and run trawl retry.", "The crawl gave no item and saved no file. It started at https://a.example/. Look at the site, and mend the crawl or run trawl accept. min_items=0 allows this."]');
INSERT INTO "notes" VALUES('run','1');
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
INSERT INTO "requests" VALUES(1,'6b6c70ad956a4f1f4873497f2c5e20ff','a.example','https://a.example/',0,0,NULL,'',1,NULL,4,0.0,0,0,0,'','200',300.0,NULL,0);
INSERT INTO "requests" VALUES(2,'353d7df144dc74ba3db0e1d0e4c2d674','a.example','https://a.example/tea',1,0,'https://a.example/','{"step":"read","cb_kwargs":{"grams":50}}',1,NULL,5,0.0,0,0,0,'callback','{"url":"https://a.example/tea","cause":"callback","message":"KeyError: ''count''","status":200,"parent":"https://a.example/","depth":1,"traceback":"Traceback (most recent call last):\n  File \"<formats>/crawls_3.py\", line 80, in read\n    yield {\"name\": response.css(\"h1::text\").get(), \"grams\": grams, \"tins\": stock[self.field]}\n                                                                           ~~~~~^^^^^^^^^^^^\nKeyError: ''count''"}',300.0,NULL,0);
CREATE TABLE runs (
    id BIGINT PRIMARY KEY,
    started DOUBLE PRECISION,
    ended DOUBLE PRECISION NOT NULL,
    reason TEXT NOT NULL,
    unmet TEXT NOT NULL,
    counts TEXT NOT NULL
, job BIGINT NOT NULL DEFAULT 1, extent TEXT NOT NULL DEFAULT '', max_pages BIGINT, accepted BIGINT NOT NULL DEFAULT 0);
INSERT INTO "runs" VALUES(1,1.79869544160499429709e+09,1.79869544166799926756e+09,'finished','["A callback raised, stalled or crashed on 1 page. At https://a.example/tea: KeyError: ''count''. Mend the code, and run trawl retry.", "The crawl gave no item and saved no file. It started at https://a.example/. Look at the site, and mend the crawl or run trawl accept. min_items=0 allows this."]','{"items": 0, "pending": 0, "starts": 1, "pages": 2, "requests": 3, "status:200": 3, "bytes": 31, "elapsed": 0, "logins": 0, "failure:callback": 1}',1,'29677cac5cc2597cf3466192e61311ae 8afec27b2af8982c51356301cbd6bd6e',NULL,0);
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
INSERT INTO "workers" VALUES('local',1,NULL,0,'{"items": 0, "pending": 0, "starts": 1, "pages": 2, "requests": 3, "status:200": 3, "bytes": 31, "elapsed": 0, "logins": 0, "failure:callback": 1}',0,4000000000.0,NULL,NULL);
CREATE INDEX pending ON requests (host, priority DESC, id) WHERE state = 0;
CREATE INDEX waiting ON requests (depth) WHERE state = 1;
CREATE INDEX parked ON requests (target) WHERE state = 2;
CREATE INDEX failed ON requests (id) WHERE state = 5;
CREATE INDEX owned ON hosts (owner) WHERE owner IS NOT NULL;
CREATE INDEX items_of_page ON item_history (job, page);
CREATE INDEX log_of_recording ON recording_log (recording, seq);
COMMIT;
