"""Rendering, in a real Chromium, against servers on loopback."""

import contextlib
import gzip
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
import trio
from web import Answer, cli, command, most_at_once, redirect, text, wait_until

from trawl import BrowserSession, ConfigError, CrawlConfig, CrawlerEngine, Request, SessionManager, Spider

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
# `done(text)` is how a page of these tests says what it found.
PRELUDE = """<!doctype html><body><script>
const done = textContent => document.body.append(
    Object.assign(document.createElement("output"), {textContent}));
const get = (...given) => fetch(...given).then(reply => reply.text(), () => "failed");
const sleep = time => new Promise(resolve => setTimeout(resolve, time));
</script>"""


@pytest.fixture(autouse=True)
def _chromium_is_installed():
    if CHROMIUM is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")


def script(code):
    return f"{PRELUDE}<script>(async () => {{ {code} }})()</script>"


def echo(header):
    return lambda hit: hit.headers.get(header, "none")


def as_another_site(server):
    return f"http://localhost:{server.port}"


class Reader(Spider):
    def __init__(self, urls, **config):
        super().__init__(start_urls=urls, config=CrawlConfig(**config), responses={}, said={})

    def parse(self, response):
        path = "/" + response.url.split("/", 3)[3]
        self.responses[path] = response
        self.said[path] = response.css("output::text").get()
        yield {"path": path}


def engine_for(spider, **session):
    return CrawlerEngine(spider, SessionManager(default=BrowserSession(**{"wait_for": "output", **session})))


async def read(site, *paths, config=None, **session):
    spider = Reader([site.url + path for path in paths], **config or {})
    spider.result = await engine_for(spider, **session).crawl()
    return spider


def test_a_site_that_only_scripts_build_is_crawled_whole(serve):
    shell = '<title>Loading</title><body><script src="/app.js"></script>'
    app = """fetch("/api" + location.pathname).then(reply => reply.json()).then(({title, links}) => {
        document.title = title;
        document.body.innerHTML = links.map(link => `<a href="${link}">link</a>`).join("");
    })"""
    links = {"/": ["/a", "/b"], "/a": ["/c", "/"], "/b": ["/c"], "/c": []}
    routes = {f"/api{path}": json.dumps({"title": f"Page {path}", "links": to}) for path, to in links.items()}
    site = serve({**routes, **dict.fromkeys(links, shell), "/app.js": text(app)})
    ran = cli("site", site.url, "--render")
    assert ran.returncode == 0, ran.stderr
    titles = [json.loads(line)["title"] for line in ran.stdout.splitlines()]
    assert sorted(titles) == [f"Page {path}" for path in links]


async def test_a_page_is_read_once_it_has_settled_or_at_the_cap(serve):
    site = serve(
        {
            "/": script('await sleep(100); const text = await get("/slow"); await sleep(100); done(text)'),
            "/slow": Answer("slow", delay=0.7),
            "/restless": script('done("restless"); setInterval(() => document.body.append("."), 50)'),
        }
    )
    spider = await read(site, "/", "/restless", wait_for=None, config={"timeout": 8})
    assert spider.said == {"/": "slow", "/restless": "restless"}
    assert sorted(site.fetched) == ["/", "/restless", "/slow"]


async def test_the_result_is_the_dom_in_utf_8_and_other_replies_are_untouched(serve):
    legacy = ('<meta charset="windows-1251">' + script('done("Привет")')).encode("cp1251")
    site = serve(
        {
            "/legacy": Answer(gzip.compress(legacy), 200, ["Content-Encoding: gzip", "ETag: 1"], "text/html"),
            "/undeclared": Answer(script('done("café")'), content_type=None),
            "/moved": script('history.pushState(0, "", "/app/home"); done("")') + '<a href="next">next</a>',
            "/data": Answer('{"a": 1}', content_type="application/json"),
            "/gone": Answer(script('done("ran")'), 404),
        }
    )
    spider = await read(site, *site.routes, tabs=1, config={"allowed_response_codes": [200, 404]})
    response = spider.responses["/legacy"]
    assert spider.said["/legacy"] == "Привет"
    assert "Привет".encode() in response.body
    assert response.headers["content-type"] == "text/html; charset=utf-8"
    assert response.css("meta::attr(charset)").get() == "utf-8"
    assert not {"content-length", "content-encoding", "etag"} & set(response.headers)
    assert spider.said["/undeclared"] == "café"
    assert spider.responses["/moved"].links() == [f"{site.url}/app/next"]
    assert spider.responses["/data"].body == b'{"a": 1}'
    assert spider.said["/gone"] is None


@pytest.mark.parametrize(
    ("words", "codec", "content_type"),
    [
        ("Un café crème, s'il vous plaît", "cp1252", "text/html"),
        ("Zoë", "utf-8", "text/html; charset=nonsense"),
        ("東京", "shift_jis", "text/html; charset=sjis"),
    ],
)
async def test_text_is_decoded_as_in_a_plain_fetch(serve, words, codec, content_type):
    site = serve({"/": Answer(f"<output>{words}</output>".encode(codec), content_type=content_type)})
    assert (await read(site, "/")).said == {"/": words}


async def test_a_page_can_post_follow_redirects_and_use_modules_and_workers(serve):
    def code(source):
        return Answer(source, 200, ["Cache-Control: max-age=60"], "text/javascript")

    page = script(
        """alert("hello");
        const {word} = await import("/latest.js");
        const form = new FormData(); form.append("file", new Blob(["content"]));
        const posted = await get("/again", {method: "POST", body: new Uint8Array([97, 0, 255])});
        const uploaded = (await get("/echo", {method: "POST", body: form})).includes("content");
        new Worker("/worker.js").onmessage = event => done([word, posted, uploaded, event.data].join(" "));"""
    )
    site = serve(
        {
            "*": page,
            "/latest.js": redirect("/v2/main.js"),
            "/v2/main.js": code('export {word} from "./word.js"'),
            "/v2/word.js": code('export const word = "module"'),
            "/again": redirect("/echo", status=307),
            "/echo": lambda hit: repr(hit.body),
            "/worker.js": code('fetch("/work").then(reply => reply.text()).then(postMessage)'),
            "/work": "worker",
        }
    )
    spider = await read(site, "/1", "/2", tabs=1)
    assert list(spider.said.values()) == [r"module b'a\x00\xff' true worker"] * 2
    assert site.fetched.count("/v2/word.js") == 1


async def test_a_page_that_leaves_is_a_redirect_that_obeys_robots_and_scope(serve):
    other = serve({})
    leaving = {
        "/script": script('document.cookie = "passed=1"; location = "/after-script"'),
        "/meta": '<meta http-equiv="refresh" content="0; url=/after-meta">',
        "/reload": [script("location.reload()"), script('done("again")')],
        "/to-private": script('location = "/private"'),
        "/to-other": script(f'location = "{as_another_site(other)}/"'),
        "/post": '<form method="post" action="/posted"></form>'
        + script('document.forms[0].submit(); await sleep(100); done("stayed")'),
        "/blank": script('location = "about:blank"; await sleep(100); done("stayed")'),
    }
    site = serve(
        {
            **leaving,
            "/robots.txt": text("User-agent: *\nDisallow: /private"),
            "/after-script": lambda hit: script(f'done("{hit.headers["cookie"]}")'),
            "/after-meta": script('done("meta")'),
        }
    )
    spider = Reader([site.url + path for path in leaving])
    spider.allowed_domains = ["127.0.0.1"]
    result = await engine_for(spider, tabs=2).crawl()
    assert spider.said == {
        "/after-script": "passed=1",
        "/after-meta": "meta",
        "/reload": "again",
        "/post": "stayed",
        "/blank": "stayed",
    }
    assert result.stats.robots_denied == 1
    assert result.stats.offsite == 1
    assert not other.hits
    assert not {"/private", "/posted"} & set(site.fetched)


async def test_chromium_has_no_way_onto_the_network(serve):
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        trap, udp_trap = (f"127.0.0.1:{each.getsockname()[1]}" for each in (tcp, udp))
        page = script(
            f"""new WebSocket("ws://{trap}/");
            new WebSocket("ws://localhost:{tcp.getsockname()[1]}/");
            new WebTransport("https://{udp_trap}/").ready.catch(() => {{}});
            new EventSource("http://{trap}/events");
            new Worker(URL.createObjectURL(new Blob(['new WebSocket("ws://{trap}/")'])));
            new SharedWorker(URL.createObjectURL(new Blob(['new WebSocket("ws://{trap}/")'])));
            new FontFace("font", "url(http://{trap}/font)").load();
            navigator.serviceWorker.register("/service.js");
            navigator.sendBeacon("http://{trap}/beacon");
            open("http://{trap}/pop-up");
            const turn = {{urls: "turn:{trap}?transport=tcp", username: "a", credential: "b"}};
            const peer = new RTCPeerConnection({{iceServers: [{{urls: "stun:{udp_trap}"}}, turn]}});
            let candidates = 0;
            peer.onicecandidate = event => candidates += !!event.candidate;
            peer.createDataChannel("");
            await peer.setLocalDescription();
            await sleep(1000);
            done(candidates + " candidates");"""
        )
        page += f"""<link rel="preconnect" href="http://{trap}"><link rel="prefetch" href="http://{trap}/p">
            <script type="speculationrules">{{"prefetch": [{{"urls": ["http://{trap}/next"]}}]}}</script>
            <img src="http://{trap}/image"><video src="http://{trap}/video" autoplay></video>
            <iframe src="http://{trap}/frame"></iframe><object data="http://{trap}/object"></object>
            <a download href="/download"></a><script>document.links[0].click()</script>"""
        site = serve({"/": page})
        assert (await read(site, "/")).said == {"/": "0 candidates"}
        assert site.fetched == ["/"]
        for each, take in ((tcp, tcp.accept), (udp, lambda: udp.recv(1))):
            each.setblocking(False)
            with pytest.raises(BlockingIOError):
                take()


async def test_block_private_addresses_covers_each_hop_of_what_a_page_loads(serve, monkeypatch):
    # Every server here is on loopback, so one of them has to pass for a public one.
    from trawl._http import dial

    judge = dial.refuse_private
    monkeypatch.setattr(dial, "refuse_private", lambda name, found: name == "127.0.0.1" or judge(name, found))
    private = serve({"/": Answer("secret", headers=["Access-Control-Allow-Origin: *"])})
    url = as_another_site(private)
    site = serve({"/": script(f'done([await get("{url}"), await get("/hop")])'), "/hop": redirect(url)})
    assert (await read(site, "/", config={"block_private_addresses": True})).said == {"/": "failed,failed"}
    assert not private.hits
    assert (await read(site, "/")).said == {"/": "secret,secret"}


async def test_a_page_cannot_use_the_crawls_secrets_at_another_site(serve):
    other = serve({"/login": Answer(script('done("in")'), headers=["Set-Cookie: login=1"]), "/": "mail"})
    url = as_another_site(other)
    page = script(
        f"""const elsewhere = await get("{url}", {{credentials: "include"}});
        done([await get("/key"), document.cookie, elsewhere, await get("/hop")])"""
    )
    site = serve({"/": page, "/key": echo("x-key"), "/hop": redirect(url)})

    class LoggedIn(Reader):
        def parse(self, response):
            yield from super().parse(response)
            yield Request(site.url)

    spider = LoggedIn([f"{url}/login"])
    await engine_for(spider, headers={"X-Key": "key"}, cookies={"given": "1"}, origins=site.url).crawl()
    assert spider.said["/"] == "key,given=1,failed,failed"
    assert other.fetched == ["/login", "/", "/"]
    assert not any({"cookie", "x-key"} & set(hit.headers) for hit in other.hits)


async def test_cookies_go_both_ways_between_plain_and_rendered_requests(serve):
    page = script(
        """const before = document.cookie;
        document.cookie = "script=é"; document.cookie = "old=; max-age=0"; document.cookie = "hidden=2";
        await get("/api");
        const after = document.cookie;
        document.cookie = "last=1";
        done(before + "|" + after);"""
    )
    site = serve(
        {
            "/plain": Answer(script('done("ran")'), headers=["Set-Cookie: old=1"]),
            "/page": Answer(page, headers=["Set-Cookie: hidden=1; HttpOnly"]),
            "/api": Answer(headers=["Set-Cookie: api=1"]),
            "/end": "end",
        }
    )

    class Mixed(Reader):
        def parse(self, response):
            yield from super().parse(response)
            if response.url.endswith("/plain"):
                yield Request(f"{site.url}/page", session="browser")
            elif response.url.endswith("/page"):
                yield Request(f"{site.url}/end")

    spider = Mixed([f"{site.url}/plain"])
    sessions = SessionManager(browser=BrowserSession(wait_for="output", cookies_of="default"))
    await CrawlerEngine(spider, sessions).crawl()
    assert spider.said == {"/plain": None, "/page": "old=1|script=é; api=1", "/end": None}
    sent = [site.hit(path).headers["cookie"].encode("latin-1").decode() for path in ("/api", "/end")]
    assert sent == ["hidden=1; script=é", "hidden=1; script=é; api=1; last=1"]


async def test_a_slow_page_does_not_put_back_a_cookie_that_another_has_changed(serve):
    started, changed = threading.Event(), threading.Event()
    slow = script('await get("/wait"); done([await get("/token"), document.cookie])')
    fast = script('document.cookie = "token=new"; await get("/changed"); done("")')
    site = serve(
        {
            "/slow": Answer(slow, headers=["Set-Cookie: token=old"]),
            "/wait": lambda hit: started.set() or str(changed.wait(20)),
            "/fast": lambda hit: started.wait(20) and fast,
            "/changed": lambda hit: changed.set() or "",
            "/token": echo("cookie"),
        }
    )
    assert (await read(site, "/slow", "/fast")).said["/slow"] == "token=new,token=new"


async def test_tabs_are_bounded_and_clean_and_the_wait_for_one_is_not_timed(serve):
    page = script(
        """const left = localStorage.length + sessionStorage.length + window.name.length;
        localStorage.a = sessionStorage.a = window.name = "a";
        await get("/open"); await sleep(300); await get("/close"); done(left);"""
    )
    pages = dict.fromkeys([f"/{n}" for n in range(14)], page)
    site = serve(pages)
    spider = await read(site, *pages, tabs=1, config={"timeout": 4, "max_retries": 0})
    assert list(spider.said.values()) == ["0"] * 14
    assert [path for path in site.fetched if path not in pages] == ["/open", "/close"] * 14


async def test_a_pages_requests_are_bounded(serve):
    page = script(
        """const all = Array.from({length: 520}, (_, n) => get(n < 20 ? "/slow" : "/fast"));
        done((await Promise.all(all)).filter(text => text == "ok").length)"""
    )
    site = serve({"/": page, "/slow": Answer("ok", delay=0.1), "/fast": "ok"})
    assert (await read(site, "/")).said == {"/": "500"}
    assert 1 < most_at_once(site.hits) <= 6


async def test_a_page_that_never_gets_there_times_out_and_spoils_no_other(serve):
    site = serve({"/never": "<p>", "/busy": script("for (;;);"), "/fine": script('done("fine")')})
    settings = {"timeout": 4, "max_retries": 0, "concurrency": 1}
    spider = await read(site, *site.routes, tabs=1, config=settings)
    assert site.fetched == list(site.routes)
    never, busy = spider.result.failures
    assert never.cause == "timeout"
    assert busy.cause == "timeout"
    assert "wait_for='output'" in never.message
    assert spider.said == {"/fine": "fine"}


class Watched:
    """A Chromium that notes its process id (also that of its group), its driver's, and its own folder."""

    def __init__(self, folder):
        self._notes, self.executable = folder / "launches", folder / "chromium"
        self.executable.write_text(
            f'#!/bin/sh\necho $$ $PPID "$TMPDIR" >> "{self._notes}"\nexec "{CHROMIUM}" "$@"\n'
        )
        self.executable.chmod(0o755)

    def launches(self):
        lines = [line.split(" ", 2) for line in self._notes.read_text().splitlines()]
        return [(int(browser), int(driver), folder) for browser, driver, folder in lines]

    def processes(self):
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                state, _, group = (process / "stat").read_text().rpartition(")")[2].split()[:3]
                pid, line = int(process.name), (process / "cmdline").read_text(errors="replace")
                for browser, driver, folder in self.launches():
                    if state != "Z" and (int(group) == browser or pid == driver or folder in line):
                        found[pid] = line
        return found

    def assert_gone(self):
        wait_until(lambda: not self.processes(), 2)  # its helpers follow a moment after the browser
        assert not any(os.path.exists(folder) for _, _, folder in self.launches())


@pytest.fixture
def watched(tmp_path):
    if not os.path.isdir("/proc/self"):
        pytest.skip("Processes are found in /proc.")
    return Watched(tmp_path)


@pytest.mark.parametrize("victim", ["tab", "browser", "driver"])
async def test_a_page_is_tried_again_after_a_crash(serve, watched, victim):
    def kill(hit):
        browser, driver, _ = watched.launches()[0]
        tabs = [pid for pid, line in watched.processes().items() if "--type=renderer" in line]
        for pid in {"tab": tabs, "browser": [browser], "driver": [driver]}[victim]:
            os.kill(pid, signal.SIGKILL)
        return Answer("too late", delay=0.2)

    site = serve({"/": script('done(await get("/kill"))'), "/kill": [kill, "survived"]})
    with trio.fail_after(50):  # which is too soon for a crash that is only noticed as a timeout
        spider = await read(site, "/", executable=watched.executable, config={"timeout": 60})
    assert spider.said == {"/": "survived"}
    assert spider.result.stats.retries == 1
    assert len(watched.launches()) == (1 if victim == "tab" else 2)
    watched.assert_gone()
    assert victim == "driver" or not os.listdir(tempfile.gettempdir())


@pytest.mark.parametrize("way", ["break", "error", "cancel", "cancel while starting"])
async def test_leaving_a_crawl_leaves_no_process_and_no_file(serve, watched, way):
    site = serve({"/": script('await sleep(100); done("")'), "/busy": script("for (;;);")})
    engine = engine_for(Reader([f"{site.url}/busy", site.url]), executable=watched.executable)
    with trio.move_on_after(0.1 if "starting" in way else 30) as scope, contextlib.suppress(KeyError):
        async with engine.stream() as run:
            async for _ in run:
                if way == "break":
                    break
                if way == "error":
                    raise KeyError
                scope.cancel()
    watched.assert_gone()
    assert not os.listdir(tempfile.gettempdir())


def test_ctrl_c_lets_the_open_pages_finish(serve, watched, monkeypatch):
    monkeypatch.setenv("PATH", f"{watched.executable.parent}:{os.environ['PATH']}")

    def interrupt(hit):
        os.killpg(process.pid, signal.SIGINT)
        return Answer("finished", delay=0.3)

    page = script('document.title = await get("/interrupt"); done("")') + '<a href="/next">next</a>'
    site = serve({"/": page, "/interrupt": interrupt})
    arguments = command("site", site.url, "--render", "--wait-for", "output")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, start_new_session=True) as process:
        output = process.communicate(timeout=60)[0]
    assert [json.loads(line)["title"] for line in output.splitlines()] == ["finished"]
    assert site.fetched == ["/", "/interrupt"]
    watched.assert_gone()


async def test_mistakes_in_the_session_are_found_before_any_request(serve, monkeypatch, tmp_path):
    site = serve({})
    with pytest.raises(ConfigError, match="not a CSS selector"):
        await read(site, "/", wait_for="p::text")
    with pytest.raises(ConfigError, match="did not start"):
        await read(site, "/", executable=shutil.which("false"))
    with pytest.raises(ConfigError, match="absent is not a program"):
        await read(site, "/", executable=tmp_path / "absent")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ConfigError, match=r"none is on PATH.*apt install chromium.*executable="):
        await read(site, "/")
    assert not site.hits
