"""Rendering, in a real Chromium, against servers on loopback."""

import contextlib
import gzip
import json
import os
import shutil
import signal
import socket
import socketserver
import struct
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
import trio
import trustme
from network import server_context
from web import Answer, cli, command, most_at_once, redirect, text, wait_until

from trawl import (
    BrowserSession,
    ConfigError,
    CrawlConfig,
    CrawlerEngine,
    Request,
    Session,
    SessionManager,
    Spider,
)
from trawl.actions import click, fill, run, screenshot, scroll, wait_for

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


# `more()` adds a screen with one item, until there are `most`.
LISTING = """let count = 0;
const more = async () => {
    const item = Object.assign(document.createElement("p"), {textContent: await get("/item")});
    item.style.height = "100vh";
    if (count < most) document.querySelector("main").append(item), count++;
    document.title = `${count} of ${most}`;
};
await more();"""


def listing(most, code):
    page = '<main></main><button>More</button><footer style="height: 300vh"></footer>'
    button = 'const button = document.querySelector("button");'
    return "<!doctype html>" + page + script(f"const most = {most}; {button} {LISTING} {code}")


def load_on_click(most):
    return listing(
        most,
        """button.onclick = async event => {
            button.disabled = true;
            if (event.isTrusted) await more();
            button.disabled = false;
            button.hidden = count == most;
        }""",
    )


def load_on_scroll(most):
    watch = "new IntersectionObserver(([seen]) => seen.isIntersecting && more()).observe(button)"
    return listing(most, watch)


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
    leave = '<button onclick="location = `/left`">Leave</button><a href="#/route">Route</a>'
    growing = serve(
        {
            "/": leave
            + '<a href="/more"></a><a href="/feed"></a>'
            + script('document.title = "At " + location.hash'),
            "/item": "tea",
            "/more": load_on_click(3),
            "/feed": load_on_scroll(2),
        }
    )
    ran = cli("site", site.url, growing.url, "--render", "--click", "button", "--scroll")
    assert ran.returncode == 0, ran.stderr
    titles = [json.loads(line)["title"] for line in ran.stdout.splitlines()]
    assert sorted(titles) == ["2 of 2", "3 of 3", "At", "At #/route", *(f"Page {path}" for path in links)]
    assert "8 rendered" in ran.stderr
    assert "/left" not in growing.fetched


def test_the_browsers_flags_need_one_that_renders(serve):
    site = serve({"/": "<p>No scripts</p>"})
    assert "--scroll has no meaning without --render" in cli("shell", site.url, "--scroll").stderr
    ran = cli("shell", site.url, "--scroll", "--render-if-needed", "-c", "response.rendered")
    assert ran.stdout == "False\n"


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


SHADOW = """<main><tea-card><a slot="name">Sencha</a><i slot="absent">Unused</i>Steamed</tea-card></main>
<script>
const card = document.querySelector("tea-card").attachShadow({mode: "open"});
card.innerHTML = `<style>p {color: green}</style><h2><slot name="name"></slot></h2>
    <p><slot name="price">No price</slot></p><tea-notes><slot></slot></tea-notes>`;
setTimeout(() => card.querySelector("tea-notes").attachShadow({mode: "open"}).innerHTML =
    `<p><slot></slot></p><p><a href="/green">More</a></p><output></output>`, 50);
</script>"""


async def test_the_result_is_the_dom_in_utf_8_and_other_responses_are_untouched(serve):
    french = "Un café crème, s'il vous plaît"
    legacy = ('<meta charset="windows-1251">' + script('done("Привет")')).encode("cp1251")
    site = serve(
        {
            "/legacy": Answer(gzip.compress(legacy), 200, ["Content-Encoding: gzip", "ETag: 1"], "text/html"),
            "/undeclared": Answer(script('done("café")'), content_type=None),
            "/moved": script('history.pushState(0, "", "/app/home"); done("")') + '<a href="next">next</a>',
            "/data": Answer('{"a": 1}', content_type="application/json"),
            "/gone": Answer(script('done("ran")'), 404),
            "/guessed": Answer(f"<output>{french}</output>".encode("cp1252"), content_type="text/html"),
            "/unknown": Answer("<output>Zoë</output>", content_type="text/html; charset=nonsense"),
            "/alias": Answer("<output>東京</output>".encode("sjis"), content_type="text/html; charset=sjis"),
            "/shadow": SHADOW,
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
    assert spider.said["/guessed"] == french
    assert spider.said["/unknown"] == "Zoë"
    assert spider.said["/alias"] == "東京"
    shadow = spider.responses["/shadow"]
    assert shadow.css("tea-card h2 ::text").getall() == ["Sencha"]
    assert shadow.css("tea-card p ::text").getall() == ["No price", "Steamed", "More"]
    assert shadow.css("tea-card [slot=absent]::text").get() == "Unused"
    assert shadow.links() == [f"{site.url}/green"]
    assert shadow.markdown().split() == f"## Sencha No price Steamed [More]({site.url}/green)".split()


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
    shared = as_another_site(serve({"/": Answer("secret", headers=["Access-Control-Allow-Origin: *"])}))
    site = serve(
        {
            "*": page,
            "/cors": script(f'done([await get("{shared}"), await get("/hop")])'),
            "/hop": redirect(shared),
            "/latest.js": redirect("/v2/main.js"),
            "/v2/main.js": code('export {word} from "./word.js"'),
            "/v2/word.js": code('export const word = "module"'),
            "/again": redirect("/echo", status=307),
            "/echo": lambda hit: repr(hit.body),
            "/worker.js": code('fetch("/work").then(reply => reply.text()).then(postMessage)'),
            "/work": "worker",
        }
    )
    spider = await read(site, "/1", "/2", "/cors", tabs=1)
    assert spider.said.pop("/cors") == "secret,secret"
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


async def test_a_page_has_no_way_onto_the_network_but_a_bounded_number_of_trawls_requests(serve):
    flood = script(
        """const all = Array.from({length: 520}, (_, n) => get(n < 20 ? "/slow" : "/fast"));
        done((await Promise.all(all)).filter(text => text == "ok").length)"""
    )
    flooded = serve({"/flood": flood, "/slow": Answer("ok", delay=0.1), "/fast": "ok"})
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
        await engine_for(spider := Reader([site.url, f"{flooded.url}/flood"])).crawl()
        assert spider.said == {"/": "0 candidates", "/flood": "500"}
        assert 1 < most_at_once(flooded.hits) <= 6
        assert site.fetched == ["/"]
        for each, take in ((tcp, tcp.accept), (udp, lambda: udp.recv(1))):
            each.setblocking(False)
            with pytest.raises(BlockingIOError):
                take()


@pytest.mark.parametrize("block", [None, True])
async def test_a_public_pages_scripts_reach_no_private_address(serve, public_loopback, block):
    private = serve({"/": Answer("secret", headers=["Access-Control-Allow-Origin: *"])}, "127.0.0.2")
    url = private.url
    site = serve({"/": script(f'done([await get("{url}"), await get("/hop")])'), "/hop": redirect(url)})
    assert (await read(site, "/", config={"block_private_addresses": block})).said == {"/": "failed,failed"}
    assert not private.hits


async def test_deny_holds_for_a_pages_scripts(serve):
    page = script('done([await get("/delete"), await get("/hop"), await get("/logout.js")])')
    site = serve({"/": page, "/hop": redirect("/delete"), "*": "sent"})
    spider = await read(site, "/", config={"deny": "/delete"}, cookies={"sid": "1"})
    assert spider.said == {"/": "failed,failed,sent"}
    assert "/delete" not in site.fetched


async def test_a_browser_takes_the_proxy_of_the_session_whose_cookies_it_has(serve):
    site = serve({"*": "direct"})
    proxy = serve({f"{site.url}/": script('done(await get("/data"))'), f"{site.url}/data": "proxied"})
    browser = BrowserSession(cookies_of="plain", wait_for="output")
    spider = Reader([site.url + "/"])
    await CrawlerEngine(spider, SessionManager(default=browser, plain=Session(proxy=proxy.url))).crawl()
    assert spider.said == {"/": "proxied"}
    assert site.hits == []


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


async def test_a_page_that_stays_a_sign_of_loading_fails_and_a_gallery_does_not(serve):
    sign = "<p>Loading...</p>"
    image = '<img src=/tea.png width=300 height=300 alt="">'
    images = {"/stuck": 0, "/logo": 1, "/gallery": 3}
    site = serve({path: f"<main>{image * count}{sign}</main>" for path, count in images.items()})
    spider = await read(site, *site.routes, config={"timeout": 6, "max_retries": 0}, wait_for=None)
    failures = {failure.url.removeprefix(site.url): failure for failure in spider.result.failures}
    assert {path: each.cause for path, each in failures.items()} == {"/stuck": "browser", "/logo": "browser"}
    assert "still loading after 6 s" in failures["/stuck"].message
    assert list(spider.responses) == ["/gallery"]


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


class Actor(Reader):
    """Requests each path of `steps` with its actions."""

    def __init__(self, site, steps, **config):
        super().__init__([], **config)
        self.requests = [Request(site.url + path, actions=actions) for path, actions in steps.items()]

    def start_requests(self):
        yield from self.requests


SHOW_FIELD = "document.addEventListener('change', event => done(event.target.value))"
# This is how React tells typing from its own writes: it ignores an event if it saw the value being set.
CONTROLLED = """const field = document.querySelector("input");
const native = Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, "value");
let known = field.value;
Object.defineProperty(field, "value", {get: native.get, set(text) { native.set.call(this, known = text); }});
field.addEventListener("input", () => field.value === known || done(field.value));"""
AWKWARD = """'"); alert(1) // </script><b>${1} \\n é"""
DOT = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><rect width="9" height="9"/></svg>'


async def test_actions_run_before_the_page_is_read_even_after_a_resume(serve):
    form = '<form method="{}" action="{}" target="_blank"><input name="q"><button>Go</button></form>'
    results = script("document.querySelector('button').onclick = () => done('shown')")
    cover = '<div style="position: fixed; inset: 0"></div>'
    site = serve(
        {
            "/robots.txt": text("User-agent: *\nDisallow: /private"),
            "/": "A plain page.",
            "/item": "tea",
            "/more": load_on_click(3),
            "/feed": load_on_scroll(3),
            "/switch": "<button onclick='this.textContent ^= 1'>0</button>" + cover,
            "/typed": '<input value="old">' + script(CONTROLLED),
            "/select": '<select><option>Black<option value="g">Green</select>' + script(SHOW_FIELD),
            "/run": script('window.word = "own"'),
            "/get": form.format("get", "/found"),
            "/found?q=green+tea": "<button>Show</button>" + results,
            "/post": form.format("post", "/order"),
            "/order": redirect("/ordered", status=303),
            "/ordered": "<button>Show</button>" + results,
            "/link": '<a href="/private">Private</a>',
            "/app": '<a href="#/b">b</a> <a href="#!/c">c</a> <a href="#top">top</a>'
            + script("done(location.hash)"),
            "/moved": redirect("/app#!/home"),
            "/picture": '<p style="height: 5000px"></p><img src="/dot.svg" loading="lazy">',
            "/dot.svg": Answer(DOT, content_type="image/svg+xml"),
        }
    )
    search = [fill("input", "green tea"), click("button"), click("button")]
    steps = {
        "/more": [click("button", repeat=True)],
        "/feed": [scroll()],
        "/switch": [click("button", repeat=True)],
        "/typed": [fill("input", AWKWARD)],
        "/select": [fill("select", "Green")],
        "/run": [run("await sleep(1); () => { sleep(700).then(() => done(word)) }"), wait_for("output")],
        "/get": search,
        "/post": search,
        "/link": [click("a")],
        "/app#/a": [],
        "/moved": [],
        "/picture": [screenshot("shots/page.png")],
    }

    class PausedFirst(Reader):
        def parse(self, response):
            yield from super().parse(response)
            if response.url == site.url + "/":
                yield from (Request(site.url + path, actions=actions) for path, actions in steps.items())
                engine.request_pause()

    spider = PausedFirst([site.url])
    for expected in ("paused", "finished"):
        engine = CrawlerEngine(spider, SessionManager(default=BrowserSession(if_needed=True)), "state")
        result = await engine.crawl()
        assert ("paused" if result.paused else "finished") == expected
        assert (len(spider.responses) == 1) == (expected == "paused")
    assert not list(result.failures)
    pages = spider.responses
    assert len(pages["/more"].css("main p")) == 3
    assert len(pages["/feed"].css("main p")) == 3
    assert pages["/switch"].css("button::text").get() == "1"
    assert spider.said["/typed"] == AWKWARD
    assert spider.said["/select"] == "g"
    assert spider.said["/run"] == "own"
    assert pages["/found?q=green+tea"].css("output::text").getall() == ["shown"]
    assert pages["/found?q=green+tea"].request.url == f"{site.url}/get"
    assert spider.said["/ordered"] == "shown"
    assert site.fetched.count("/order") == 1
    assert site.hit("/order").body == b"q=green+tea"
    assert site.hit("/order").headers["content-type"] == "application/x-www-form-urlencoded"
    assert site.hit("/ordered").method == "GET"
    assert "/private" not in site.fetched
    assert result.stats.robots_denied == 1
    assert spider.said["/app#/a"] == "#/a"
    assert spider.said["/app#!/home"] == "#!/home"
    assert pages["/app#/a"].links() == [f"{site.url}/app{route}" for route in ("#/b", "#!/c", "")]
    assert [request.url for request in pages["/app#/a"].follow_all("a", allow="#/")] == [f"{site.url}/app#/b"]
    assert os.listdir("shots") == ["page.png"]
    assert struct.unpack(">I", Path("shots/page.png").read_bytes()[20:24])[0] > 5000  # the height
    assert "/dot.svg" in site.fetched
    assert "/favicon.ico" not in site.fetched


async def test_actions_are_bounded_and_a_failed_one_names_itself(serve, caplog):
    other = serve({})
    away = f'<form method="post" action="{as_another_site(other)}"><button>Go</button></form>'
    big = script('await get("/api"); await get("/api"); done("")')
    site = serve(
        {"*": "<p>", "/feed": load_on_scroll(10**6), "/away": away, "/big": big, "/api": "x" * 60_000}
    )
    Path("taken.png").mkdir()
    steps = {
        "/feed": [scroll()],
        "/absent": [click("#absent")],
        "/busy": [run("for (;;);")],
        "/throws": [run("throw new Error('no tea')")],
        "/text": [fill("p", "secret")],
        "/file": [screenshot("taken.png")],
        "/away": [click("button")],
        "/big": [wait_for("output")],
    }
    spider = Actor(site, steps, timeout=4, max_bytes=100_000)
    result = await engine_for(spider, wait_for=None, capture="/api").crawl()
    assert len(spider.responses["/feed"].css("main p")) > 1
    assert "scroll() stopped after the timeout of 4 s" in caplog.text
    failures = {failure.url.removeprefix(site.url): failure for failure in result.failures}
    assert failures.pop("/big").cause == "too_large"
    assert {failure.cause for failure in failures.values()} == {"browser"}
    assert {path: failure.message.removeprefix("The action ") for path, failure in failures.items()} == {
        "/absent": "click('#absent') failed: no visible, enabled element matched the selector within 4 s.",
        "/busy": "run('for (;;);') failed: the script did not end within 4 s.",
        "/throws": """run("throw new Error('no tea')") failed: the script threw 'Error: no tea'.""",
        "/text": "fill('p', ...) failed: the element is not a text field or a select.",
        "/file": "screenshot('taken.png') failed: the file cannot be written (Is a directory).",
        "/away": f"click('button') failed: the form posts to another site, {as_another_site(other)}/.",
    }
    assert not other.hits


@pytest.fixture
def tunnel():
    """The URL of a proxy that answers CONNECT, and the targets that it was asked for."""
    targets = []

    def copy(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    class Tunnel(socketserver.BaseRequestHandler):
        def handle(self):
            targets.append(target := self.request.recv(65536).split()[1].decode())
            with socket.create_connection(("127.0.0.1", int(target.rpartition(":")[2]))) as server:
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                threading.Thread(target=copy, args=(server, self.request), daemon=True).start()
                copy(self.request, server)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_address[1]}", targets
        proxy.shutdown()


async def test_a_pages_requests_use_tls_and_the_proxy_and_are_counted_captured_and_cached(serve, tunnel):
    authority = trustme.CA()
    authority.cert_pem.write_to_path("ca.pem")
    data = Answer('["Sencha"]', headers=["Access-Control-Allow-Origin: *"], content_type="application/json")
    other = serve({"/api/teas": data}, tls=server_context(authority))
    untrusted = serve({"/": data}, tls=server_context(trustme.CA()))
    page = script(
        f"""await get("{other.url}/api/teas"); await get("/api/moved"); await get("/other");
        done([location.protocol, await get("{untrusted.url}")])"""
    )
    site = serve({"/": page, "/api/moved": redirect("/v2"), "/v2": "[2]"}, tls=server_context(authority))
    proxy, targets = tunnel

    async def crawl(capture, **settings):
        spider = Reader([site.url], dev_cache=True)
        session = BrowserSession(
            wait_for="output", verify="ca.pem", proxy=proxy, capture=capture, if_needed=True, **settings
        )
        stats = (await CrawlerEngine(spider, SessionManager(default=session), "state").crawl()).stats
        assert spider.said == {"/": "https:,failed"}
        return stats, [(each.url, each.json()) for each in spider.responses["/"].captured]

    stats, captured = await crawl("/api/")
    assert set(targets) == {f"127.0.0.1:{server.port}" for server in (site, other, untrusted)}
    assert captured == [(f"{other.url}/api/teas", ["Sencha"]), (f"{site.url}/v2", [2])]
    assert stats.requests == 6
    assert stats.statuses == {200: 3, 302: 1, 404: 1}
    stats, replayed = await crawl("/api/")
    assert stats.requests == 0
    assert replayed == captured
    # With another pattern the entry is of no use, so the page needs the browser again.
    with pytest.raises(ConfigError, match="did not start"):
        await crawl("/other", executable=shutil.which("false"))


async def test_chromium_does_not_start_for_pages_that_do_not_need_it(serve):
    site = serve(
        {
            "/text": f"<p>{'A page with enough text. ' * 20}</p><script></script>",
            "/short": "<p>Short</p>",
            "/data": '<script type="application/ld+json">{}</script>',
            "/shell": f"<nav>{'Menu ' * 99}</nav><div></div><script type=module src=/app.js></script>",
        }
    )
    broken = {"executable": shutil.which("false"), "if_needed": True}
    spider = await read(site, "/text", "/short", "/data", **broken)
    assert [response.rendered for response in spider.responses.values()] == [False] * 3
    with pytest.raises(ConfigError, match="did not start"):
        await read(site, "/shell", **broken)


class Watched:
    """A Chromium that notes its process id (also that of its group), its driver's, and its own folder."""

    def __init__(self, folder):
        self._notes, self.executable = folder / "launches", folder / "chromium"
        self.executable.write_text(
            f'#!/bin/sh\necho $$ $PPID "$TMPDIR" >> "{self._notes}"\nexec "{CHROMIUM}" "$@"\n'
        )
        # Under root, Chromium runs as another user.
        self._notes.touch()
        for path, mode in ((folder, 0o755), (self.executable, 0o755), (self._notes, 0o666)):
            path.chmod(mode)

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
def watched():
    if not os.path.isdir("/proc/self"):
        pytest.skip("Processes are found in /proc.")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Watched(Path(folder))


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
    with pytest.raises(ConfigError, match="none is on PATH"):
        await read(site, "/", if_needed=True)
    assert not site.hits


@pytest.mark.parametrize(
    ("variable", "place"),
    [
        ("HOME", "Applications/Google Chrome.app/Contents/MacOS/Google Chrome"),
        ("LOCALAPPDATA", "Google/Chrome/Application/chrome.exe"),
    ],
)
def test_chrome_is_found_where_macos_and_windows_install_it(monkeypatch, tmp_path, variable, place):
    from trawl._browser.executable import find_chromium

    (chrome := tmp_path / place).parent.mkdir(parents=True)
    chrome.touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv(variable, str(tmp_path))
    assert find_chromium(None) == str(chrome)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: click("a::text"), "click needs a CSS selector"),
        (lambda: wait_for("//a"), "wait_for needs a CSS selector"),
        (lambda: click("a", repeat=3), "True or False"),
        (lambda: fill("input", 7), "must be a string"),
        (lambda: run(" "), "empty"),
        (lambda: screenshot("shots/../../page.png"), r"no '\.\.'"),
        (lambda: screenshot("page.pdf"), r"must end in \.png"),
        (lambda: Request("https://a.example/", actions=[scroll]), "list of steps"),
        (lambda: Request("https://a.example/", actions=[scroll()] * 101), "100 actions at most"),
        (lambda: BrowserSession(actions=[screenshot("page.png")]), "overwrite"),
        (lambda: BrowserSession(capture="*/api/*"), "regular expression"),
    ],
)
def test_a_mistake_in_an_action_or_setting_is_refused_where_it_is_made(make, message):
    with pytest.raises(ConfigError, match=message):
        make()
