"""Bodies, heads and connections, over real sockets."""

import gzip
import json
import random
import socket
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import brotli
import pytest
import trio
from network import client
from web import Answer, Raw, Titles, causes, crawl, page, titles

import trawl
from trawl._core.files import replacing

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LEAF = page("leaf", tail=" ".join(map(str, range(9000)))).encode()
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
LENGTH = b"Content-Length: %d\r\n" % len(LEAF)
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
CODINGS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}


def coded(body, coding):
    return Answer(body, headers=[f"Content-Encoding: {coding}"])


def sloppy(lines):
    return Raw([OK + lines + b"\r\n" + LEAF])


class Bodies(Titles):
    def parse(self, response):
        yield {"whole": response.body == LEAF}


async def fetch(server, **settings):
    return await trawl.CrawlerEngine(
        Bodies(start_urls=server.url, config=trawl.CrawlConfig(**settings))
    ).crawl()


READABLE = {
    **{coding: coded(compress(LEAF), coding) for coding, compress in CODINGS.items()},
    "raw deflate": coded(zlib.compress(LEAF)[2:-4], "deflate"),
    "stacked": coded(brotli.compress(gzip.compress(LEAF)), "X-GZIP, identity, br"),
    "gzip with no checksum": coded(gzip.compress(LEAF)[:-8], "gzip"),
    "gzip with a name and a tail": coded(
        b"\x1f\x8b\x08\x08" + bytes(6) + b"n\0" + gzip.compress(LEAF)[10:] + b"x", "gzip"
    ),
    "two gzip members": coded(gzip.compress(LEAF[:99]) + gzip.compress(LEAF[99:]), "gzip"),
    "two zstd frames": coded(zstd.compress(LEAF[:99]) + zstd.compress(LEAF[99:]), "zstd"),
    **{
        f"{coding} with a tail": coded(compress(LEAF) + b"\r\n", coding)
        for coding, compress in CODINGS.items()
    },
    "a charset as a coding": coded(LEAF, "utf-8"),
    "until the close": Raw([b"HTTP/1.0 200 OK\r\n\r\n", LEAF]),
    "a name with a space": sloppy(b"X Cache: hit\r\n" + LENGTH),
    "no colon": sloppy(b"Warning in line 3\r\n" + LENGTH),
    "no name": sloppy(b": x\r\n" + LENGTH),
    "a space before the colon": sloppy(LENGTH.replace(b":", b" :")),
    "folded": sloppy(b"X-A: b\r\n\tc\r\n" + LENGTH.replace(b": ", b":\r\n ")),
    "control bytes": sloppy(b"X-A: \x01\xff\r\n" + LENGTH),
    "the same length twice": sloppy(LENGTH * 2),
    "a length that is no number": sloppy(b"Content-Length: -1\r\n"),
    "a long cookie": sloppy(b"Set-Cookie: a=" + b"x" * 100_000 + b"\r\n" + LENGTH),
    "bare LF": Raw([(OK + LENGTH + b"\r\n").replace(b"\r", b"") + LEAF]),
    "early hints": Raw(
        [b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\n\r\n", OK + LENGTH + b"\r\n" + LEAF]
    ),
    "junk before": Raw([b"\r\n\xef\xbb\xbf" + OK + b"\r\n" + LEAF]),
    "an odd status line": Raw([b"http/2  200\r\n\r\n" + LEAF]),
    "no status": Raw([b"HTTP/1.1\r\n\r\n" + LEAF]),
    "more than announced": Raw([OK + LENGTH + b"\r\n" + LEAF + b"more"]),
    "sloppy chunks": Raw(
        [CHUNKED + b"5 ;a=b\n" + LEAF[:5] + b"\n%X\r\n" % len(LEAF[5:]), LEAF[5:] + b"\r\n0\r\nA: b\r\n"]
    ),
    "chunks beat a length": Raw(
        [OK + b"Content-Length: 1\r\n" + CHUNKED[len(OK) :] + b"%x\r\n%s\r\n0\r\n\r\n" % (len(LEAF), LEAF)]
    ),
}
UNREADABLE = {
    **{
        f"cut {coding}": (coded(compress(LEAF)[:900], coding), "decode")
        for coding, compress in CODINGS.items()
    },
    **{f"not {coding}": (coded(b"\xff" + LEAF, coding), "decode") for coding in CODINGS},
    "too many codings": (coded(LEAF, "gzip, " * 5), "too_large"),
    "a short body": (Raw([OK + LENGTH + b"\r\n" + LEAF[:-1]]), "connection"),
    "short chunks": (Raw([CHUNKED + b"5\r\nhello\r\n"]), "connection"),
    "half a head": (Raw([OK]), "connection"),
    "no answer": (Raw([]), "connection"),
    "a bad chunk": (Raw([CHUNKED + b"-5\r\nhello"]), "protocol"),
    "two lengths": (sloppy(LENGTH + b"Content-Length: 1\r\n"), "protocol"),
    "not HTTP": (Raw([b"SSH-2.0-OpenSSH\r\n"]), "protocol"),
    "an endless head": (Raw([OK, *[b"X: " + b"y" * 9000 + b"\r\n"] * 40]), "too_large"),
    "endless hints": (Raw([b"HTTP/1.1 103 Early Hints\r\n\r\n" * 10_000]), "too_large"),
    "announced as huge": (Raw([OK + b"Content-Length: 99999999999\r\n\r\n", b"x"], gap=30), "too_large"),
}


@pytest.mark.parametrize("name", READABLE)
async def test_what_a_browser_reads_is_read_whole(serve, name):
    assert (await fetch(serve({"/": READABLE[name]}), max_retries=0)).items == [{"whole": True}]


@pytest.mark.parametrize("name", UNREADABLE)
async def test_what_cannot_be_read_whole_fails_with_its_cause(serve, name):
    result = await fetch(serve({"/": UNREADABLE[name][0]}), max_retries=0)
    assert result.items == []
    assert causes(result) == [UNREADABLE[name][1]]


async def test_a_large_brotli_body_with_a_tail_comes_whole_and_once(serve):
    class Keeper(Titles):
        def parse(self, response):
            self.body = response.body

    body = random.Random(1).randbytes(50_000) + LEAF * 30
    spider = Keeper(start_urls=serve({"/": coded(brotli.compress(body, quality=4) + b"\n", "br")}).url)
    await trawl.CrawlerEngine(spider).crawl()
    assert spider.body == body


async def test_a_cut_body_is_fetched_again(serve):
    server = serve({"/": [UNREADABLE["a short body"][0], LEAF]})
    assert (await fetch(server)).items == [{"whole": True}]


async def test_the_timeout_covers_the_whole_body(serve):
    server = serve({"/": Raw([OK + b"\r\n", *[b" "] * 600], gap=0.1)})
    assert causes(await fetch(server, timeout=1, max_retries=0)) == ["timeout"]


@pytest.mark.parametrize(
    "answer", [LEAF, READABLE["until the close"], *(READABLE[name] for name in CODINGS)], ids=range(6)
)
async def test_max_bytes_is_exact_and_none_lifts_it(serve, answer):
    server = serve({"/": answer})
    found = [causes(await fetch(server, max_bytes=size)) for size in (len(LEAF) - 1, len(LEAF), None)]
    assert found == [["too_large"], [], []]


def bomb(coding):
    """1 GiB of spaces."""
    block = b" " * 2**24
    if coding == "br":
        packer = brotli.Compressor(quality=2)
        return b"".join([*(packer.process(block) for _ in range(64)), packer.finish()])
    if coding == "zstd":
        return zstd.compress(block) * 64
    packer = zlib.compressobj(wbits=-15)
    stream = (packer.compress(block) + packer.flush(zlib.Z_FULL_FLUSH)) * 64 + packer.flush()
    return gzip.compress(b"")[:10] + stream + struct.pack("<II", 0, 2**30) if coding == "gzip" else stream


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak memory from /proc")
def test_bombs_in_every_coding_at_once_fail_their_pages_in_little_memory(serve):
    bombs = {f"/{coding}": coded(bomb(coding), coding) for coding in CODINGS}
    server = serve({"/": page("home", *bombs, "/next"), "/next": page("next"), **bombs})
    code = """if True:
        import json, re, sys, trio, trawl
        result = trio.run(trawl.CrawlSource(sys.argv[1]).crawl)
        peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
        print(json.dumps([result.stats.items, result.stats.failures, int(peak) // 1024]))"""
    items, failures, peak = json.loads(subprocess.check_output([sys.executable, "-c", code, server.url]))
    print(f"peak {peak} MiB")
    assert items == 2
    assert failures == {"too_large": 4}
    assert peak < 200


async def test_connections_are_kept_alive(serve):
    server = serve({"/": page("home", *(f"/{n}" for n in range(30))), "*": page("leaf")})
    await crawl(server.url, per_host=2)
    assert len({hit.connection for hit in server.hits}) <= 2


@pytest.mark.parametrize("host_delay", [0, 0.1])
async def test_a_connection_that_the_server_has_closed_costs_no_retry(serve, host_delay):
    closing = {f"/{n}": Raw([Answer(page(n, f"/{n + 1}")).encode("GET")]) for n in range(5)}
    result = await crawl(serve(closing).url + "/0", max_retries=0, host_delay=host_delay)
    assert len(result.items) == 5
    assert causes(result) == ["status"]


async def test_a_closed_port_is_refused():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        result = await crawl(f"http://127.0.0.1:{reserved.getsockname()[1]}/", max_retries=0)
    assert causes(result) == ["refused"]


async def test_ipv6(serve):
    try:
        server = serve({"/": page("six")}, "::1")
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    assert titles(await crawl(server.url, allowed_domains=["::1"])) == ["six"]
    assert server.hit("/").headers["host"] == f"[::1]:{server.port}"


@pytest.mark.parametrize("answer", [LEAF, READABLE["br"], READABLE["sloppy chunks"]], ids=range(3))
async def test_save_to_streams_a_body_into_a_file_whole_or_not_at_all(serve, answer):
    class Saver(trawl.Spider):
        config = trawl.CrawlConfig(max_retries=0)

        def start_requests(self):
            for name in ("good", "cut", "missing"):
                yield trawl.Request(f"{server.url}/{name}", save_to=f"files/{name}")

        def parse(self, response):
            yield {"path": response.path, "in memory": len(response.body)}

    server = serve({"/good": answer, "/cut": UNREADABLE["a short body"][0]})
    result = await trawl.CrawlerEngine(Saver()).crawl()
    assert result.items == [{"path": "files/good", "in memory": 0}]
    assert sorted(causes(result)) == ["connection", "status"]
    assert {path.name: path.read_bytes() for path in Path("files").iterdir()} == {"good": LEAF}


def test_too_few_file_descriptors_is_a_clear_error(serve):
    code = """if True:
        import resource, sys, trawl._cli
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        sys.exit(trawl._cli.main())"""
    arguments = [sys.executable, "-c", code, "site", serve({}).url, "--concurrency", "1024"]
    found = subprocess.run(arguments, capture_output=True, text=True)
    assert found.returncode == 2
    assert "Lower concurrency, or raise ulimit -n" in found.stderr


class Names(trio.abc.HostnameResolver):
    """The only resolver that these tests use. Every address that it gives is on loopback."""

    def __init__(self, **addresses):
        self.addresses, self.asked = addresses, []
        trio.socket.set_custom_hostname_resolver(self)

    async def getaddrinfo(self, host, port, family=0, type=0, proto=0, flags=0):
        self.asked.append(host.decode())
        if (found := self.addresses.get(host.decode().partition(".")[0].replace("-", "_"))) is None:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, port)) for address in found]

    async def getnameinfo(self, sockaddr, flags):
        raise NotImplementedError


async def test_names_are_looked_up_once_and_each_address_is_tried(serve):
    server = serve({"/": page("home", "/a", "/b", "http://nowhere.test/"), "*": Raw([OK + b"\r\n" + LEAF])})
    names = Names(xn__bcher_kva=["127.0.0.9", "127.0.0.1"])
    result = await crawl(f"http://Bücher.test:{server.port}/")
    assert titles(result) == ["home", "leaf", "leaf"]
    assert causes(result) == ["dns"]
    assert names.asked == ["xn--bcher-kva.test", "nowhere.test"]
    assert server.hit("/").headers["host"] == f"xn--bcher-kva.test:{server.port}"


@pytest.mark.parametrize("http2", [False, True])
@pytest.mark.parametrize(
    "host", ["127.0.0.1", "0x7f.1", "2130706433", "[::ffff:127.0.0.1]", "[::1]", "inside.test"]
)
async def test_block_private_addresses_judges_after_dns(serve, host, http2):
    server = serve({"/": page("private")})
    Names(inside=["127.0.0.1"])
    session = trawl.Session(http2=http2)
    result = await crawl(f"http://{host}:{server.port}/", session=session, block_private_addresses=True)
    assert causes(result) == ["private_address"]
    assert server.hits == []


async def test_block_private_addresses_judges_every_hop(serve):
    from trawl.testing import FakeWeb, Reply

    # The fake web stands in for the network, so the public address is only ever judged.
    Names(public=["93.184.215.14"], inside=["127.0.0.1"])
    web = FakeWeb({"http://public.test/": Reply.redirect("http://inside.test/")})
    result = await crawl(
        "http://public.test/", session=trawl.Session(transport=web), block_private_addresses=True
    )
    assert causes(result) == ["private_address"]
    assert web.fetched == ["http://public.test/"]


async def test_fetching_and_replacing_files_need_nothing_that_only_posix_has(serve, monkeypatch):
    monkeypatch.setitem(sys.modules, "resource", None)
    monkeypatch.delattr("select.poll")
    monkeypatch.delattr("os.fchmod")
    server = serve({"/": LEAF})
    async with client() as get:
        await get(f"{server.url}/", save_to="page")
        await trio.sleep(0.03)  # After this long, an idle connection is checked before it is used.
        response = await get(f"{server.url}/")
    with replacing(Path("page")) as file:
        file.write(response.body * 2)
    assert Path("page").read_bytes() == LEAF * 2
    assert len({hit.connection for hit in server.hits}) == 1
