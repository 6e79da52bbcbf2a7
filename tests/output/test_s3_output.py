"""Outputs in S3, against moto's server on loopback."""

import contextlib
import gzip
import itertools
import json
import os

import pytest
from web import Titles, page

import trawl
from trawl._core.serialise import Record, dumps
from trawl._output.outputs import Outputs, export_all, item_sinks
from trawl.testing import FakeWeb

A = "https://a.example"
_numbers = itertools.count()


@pytest.fixture(scope="module")
def s3():
    """boto is imported only once it has dummy keys and may not ask a cloud's metadata service."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        settings = {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_ENDPOINT_URL": "http://127.0.0.1",
        }
        for name, value in settings.items():
            patch.setenv(name, value)
        import fsspec
        from moto.server import ThreadedMotoServer

        server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        server.start()
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        yield fsspec.filesystem("s3", skip_instance_cache=True, use_listings_cache=False)
        server.stop()


@pytest.fixture
def url(s3):
    s3.mkdir(bucket := f"bucket-{next(_numbers)}")
    return f"s3://{bucket}/shop/items.jsonl"


def source_of(*items):
    return lambda channel, skip=0: (Record(channel, dumps(item)) for item in items[skip:])


def run(url, ending, *items, notes=None):
    notes = {} if notes is None else notes
    with contextlib.closing(Outputs(item_sinks(url), source_of(*items), notes.update)) as outputs:
        outputs.open(dict(notes))
        outputs.finish(ending)
    return notes


def test_a_failed_upload_is_reported_and_the_next_run_finishes_it(s3):
    url, notes = "s3://made-later/items.jsonl.gz", {}
    with pytest.raises(trawl.StateError, match=r"items\.jsonl\.gz cannot be uploaded: .*bucket"):
        run(url, "good", "item", notes=notes)
    s3.mkdir("made-later")
    run(url, "good", "item", notes=notes)
    assert gzip.decompress(s3.cat(url)) == b'"item"\n'
    assert os.listdir() == []


@pytest.mark.parametrize("ending", ["paused", "unmet"])
def test_only_a_good_run_replaces_the_previous_object(s3, url, ending):
    run(url, "good", "previous")
    notes = run(url, ending, "new")
    assert s3.cat(url) == b'"previous"\n'
    run(url, "good", "new", "more", notes=notes)
    assert s3.cat(url) == b'"new"\n"more"\n'


def test_an_unmet_run_is_uploaded_where_there_was_no_object(s3, url):
    notes = run(url, "unmet", "new")
    assert s3.cat(url) == b'"new"\n'
    run(url, "unmet", "new", "retried", notes=notes)
    assert s3.cat(url) == b'"new"\n"retried"\n'


def test_a_large_output_is_uploaded_in_parts(s3, url):
    export_all(item_sinks(url), source_of(*["x" * 2**20] * 17))
    assert s3.size(url) == 17 * (2**20 + 3)
    assert s3.info(url)["ETag"].endswith('-3"')


@pytest.mark.parametrize("url", ["s3://items.jsonl", "s3:///items.jsonl", "s3://id:hush@bucket/items.jsonl"])
def test_a_malformed_s3_url_is_refused_and_not_shown(url):
    with pytest.raises(trawl.ConfigError, match="must look like s3://bucket/items") as raised:
        trawl.CrawlerEngine(Titles(start_urls=A), output=url)
    assert "hush" not in str(raised.value)


def test_a_failed_upload_loses_nothing_and_the_same_call_finishes_it(s3):
    web = FakeWeb({A: page("home", "/a"), f"{A}/a": page("a")})
    options = {"output": "s3://not-there-yet/items.jsonl.gz", "crawl_dir": "state"}
    with pytest.raises(trawl.StateError, match=r"items\.jsonl\.gz cannot be uploaded: .*bucket"):
        web.crawl(Titles(start_urls=A), **options)
    hits = len(web.hits)
    s3.mkdir("not-there-yet")
    web.crawl(Titles(start_urls=A), **options)
    lines = gzip.decompress(s3.cat(options["output"])).splitlines()
    assert [json.loads(line)["title"] for line in lines] == ["home", "a"]
    assert len(web.hits) == hits
    assert os.listdir() == ["state"]
