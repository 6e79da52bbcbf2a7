"""A recording, its export and the kept pages hold no secret, and a login still replays."""

import base64
import contextlib
import gzip
import html
import json
import re
import sqlite3
from pathlib import Path
from urllib.parse import quote, quote_plus

import pytest
from web import cli, page

import trawl
from trawl._core.compression import unpacked
from trawl.testing import FakeWeb, Reply

A = "https://a.example"
PASSWORD, COOKIE, CSRF = "oolong & 7 leaves", "c00k1e5f3b9d2e8a7c6d4f1b", "0f9e8d7c6b5a49382716abcdef012345"
TOKEN, KEY = "eyJhbGciOi.JIUzI1NiJ9x7.Kq3ZpT0sE", "k3y8812hd73hs99qpa01"


def all_that_is_kept():
    """The recording and the evidence as they are stored, and the exported archive."""
    with contextlib.closing(sqlite3.connect("crawl/state.sqlite3")) as db:
        kept = [
            unpacked(data)
            for table in ("recording_log", "recorded_bodies", "evidence")
            for (data,) in db.execute(f"SELECT data FROM {table}")
        ]
        for (data,) in db.execute("SELECT data FROM evidence"):
            kept += map(base64.b64decode, json.loads(unpacked(data))[1].values())
        kept += [str(row).encode() for row in db.execute("SELECT url, about FROM evidence")]
    if cli("export", "--crawl-dir", "crawl", "-o", "night.warc.gz").returncode == 0:
        kept.append(gzip.decompress(Path("night.warc.gz").read_bytes()))
    return b"\n".join(kept).decode(errors="replace")


def assert_lacks(*secrets):
    kept = all_that_is_kept()
    assert "Members' tea" in kept
    assert [secret for secret in secrets if secret in kept or quote(secret) in kept] == []


def club():
    def log_in(hit):
        if hit.method == "GET":
            form = (
                f'<form method=post><input type=hidden name=csrf_token value="{CSRF}"><input name=pw></form>'
            )
            return Reply(form, headers={"Set-Cookie": f"csrftoken={CSRF}"})
        headers = {"Location": f"/welcome?auth={KEY}", "Set-Cookie": f"member={COOKIE}; HttpOnly"}
        return Reply(status=302, headers=headers)

    def members(hit):
        if COOKIE not in hit.headers.get("cookie", "") or TOKEN not in hit.headers.get("authorization", ""):
            return Reply.redirect("/login")
        return page("Members' tea", tail=f"<p>{COOKIE} {TOKEN} {PASSWORD}")

    welcome = f"<script>start('{TOKEN}')</script>"
    return FakeWeb({f"{A}/login": log_in, f"{A}/welcome?auth={KEY}": welcome, f"{A}/": members})


class Member(trawl.Spider):
    start_urls = f"{A}/"
    password = PASSWORD
    fails = False

    async def login(self, session):
        form = await session.fetch(f"{A}/login")
        assert re.search('value="[0-9a-f]{32}"', form.text)
        welcome = await session.fetch(form.form().submit({"pw": self.password}))
        session.headers["Authorization"] = "Bearer " + re.search(r"'(\w+\.\w+\.\w+)'", welcome.text)[1]

    def is_logged_out(self, response):
        return response.url.endswith("/login")

    def parse(self, response):
        if self.fails:
            raise ValueError(response.css("p::text").get())
        yield {"title": response.css("title::text").get()}
        yield {"echo": response.css("p::text").get()}


def test_a_login_replays_without_its_password_cookie_or_token():
    assert len(club().crawl(Member(), crawl_dir="crawl", record=True).items) == 2
    assert_lacks(PASSWORD, "oolong", COOKIE, CSRF, TOKEN, KEY)
    silent = FakeWeb({})
    for result in (
        silent.crawl(Member(password="not known here"), crawl_dir="crawl", replay="last"),
        silent.crawl(Member(), replay="night.warc.gz"),
        FakeWeb.from_warc("night.warc.gz").crawl(Member(password="not known here")),
    ):
        assert result.items[0] == {"title": "Members' tea"}
        assert result.stats.logins == 1
    assert silent.hits == []


def test_a_page_that_is_kept_without_a_recording_holds_no_secret():
    assert club().crawl(Member(fails=True), crawl_dir="crawl").unmet
    assert_lacks(PASSWORD, COOKIE, CSRF, TOKEN, KEY)


@pytest.mark.parametrize(
    "given",
    [
        {"session": trawl.Session(headers={"X-Api-Key": KEY})},
        {"session": trawl.Session(cookies={"who": KEY})},
        {"session": trawl.Session(auth=("ann", KEY))},
        {"url": f"https://ann:{KEY}@a.example/"},
        {"url": f"{A}/?api_key={KEY}"},
        {"url": f"{A}/?page_access_token={KEY}"},
        {"url": f"{A}/?user_key={KEY}"},
        {"url": f"{A}/?stripe_key={KEY}"},
        {"url": f"{A}/?marketplace_key={KEY}"},
        {"url": f"{A}/?wskey={KEY}"},
        {"json": {"mapsKey": KEY}},
        {"json": {"api_key": [KEY]}},
        {"headers": {"Authorization": f'Token token="{KEY}", realm="tea"'}},
        {"url": f"{A}/?next=/teas?token={KEY}"},
        {"headers": {"Authorization": f"Bearer {KEY}"}},
        {"json": {"user": "ann", "client_secret": KEY}},
        {"data": {"user": "ann", "password": KEY}},
    ],
    ids=str,
)
def test_a_secret_that_the_site_repeats_is_not_kept(given):
    given = dict(given)
    session = given.pop("session", trawl.Session())

    class Asking(trawl.Spider):
        sessions = trawl.SessionManager(default=session)

        def start_requests(self):
            yield trawl.Request(**{"url": f"{A}/", **given})

        def parse(self, response):
            yield {"title": response.css("title::text").get()}
            yield {"echo": response.css("p::text").get(), "url": response.url}

    def echo(hit):
        return Reply(
            page("Members' tea", tail=f"<p>{KEY} {hit.headers.get('authorization')}"), headers={"X-Echo": KEY}
        )

    url = given.get("url", f"{A}/").replace(f"ann:{KEY}@", "")
    FakeWeb({url: echo}).crawl(Asking(), crawl_dir="crawl", record=True)
    assert_lacks(KEY, base64.b64encode(f"ann:{KEY}".encode()).decode())
    for again in (
        FakeWeb({}).crawl(Asking(), crawl_dir="crawl", replay="last"),
        FakeWeb.from_warc("night.warc.gz").crawl(Asking()),
    ):
        assert again.items[0] == {"title": "Members' tea"}


@pytest.mark.parametrize(
    "answer", [{"token": TOKEN}, f"<script>start({{jwt: '{TOKEN}'}})</script>"], ids=["json", "page"]
)
@pytest.mark.parametrize("way", ["yield", "fetch"])
def test_a_token_that_a_callback_finds_and_then_sends_is_not_kept(answer, way):
    class Api(trawl.Spider):
        start_urls = f"{A}/"

        async def parse(self, response):
            token = re.search(r"\w+\.\w+\.\w+", response.text)[0]
            request = trawl.Request(
                f"{A}/teas", headers={"Authorization": f"Bearer {token}"}, callback="teas"
            )
            yield request if way == "yield" else (await self.fetch(request)).json()

        def teas(self, response):
            yield response.json()

    FakeWeb({f"{A}/": answer, f"{A}/teas": {"name": "Members' tea"}}).crawl(
        Api(), crawl_dir="crawl", record=True
    )
    assert_lacks(TOKEN)
    assert FakeWeb({}).crawl(Api(), crawl_dir="crawl", replay="last").items == [{"name": "Members' tea"}]


@pytest.mark.parametrize("answer", [f'\n{{"refresh": 1, "token": "{TOKEN}"}}', f"expires=1&token={TOKEN}"])
def test_a_token_that_a_login_gets_and_never_uses_is_not_kept(answer):
    class Idle(trawl.Spider):
        async def login(self, session):
            await session.fetch(f"{A}/login")

        def start_requests(self):
            yield trawl.Request(f"{A}/", json={"password": 987654321})

        def parse(self, response):
            yield {"text": response.text}

    FakeWeb({f"{A}/login": answer, f"{A}/": "Members' tea"}).crawl(Idle(), crawl_dir="crawl", record=True)
    assert_lacks(TOKEN, "987654321")


def test_items_with_a_disguise_do_not_replace_the_real_ones(caplog):
    club().crawl(Member(), crawl_dir="crawl", record=True, output="items.jsonl")
    night = Path("items.jsonl").read_text()
    refused = FakeWeb({}).crawl(Member(), crawl_dir="crawl", replay="last", output="items.jsonl")
    assert "is disguised in 1 item" in refused.unmet[0]
    assert Path("items.jsonl").read_text() == night
    assert FakeWeb({}).crawl(Member(), crawl_dir="crawl", replay="last", output="new.jsonl").unmet == []
    assert "is disguised in 1 item" in caplog.text


@pytest.mark.parametrize(
    ("answer", "is_disguised"),
    [
        (Reply("tea", headers={"Set-Cookie": f"visitor={KEY}; Path=/"}), True),
        (Reply.redirect(f"/tea?token={KEY}"), True),
        (Reply.redirect(f"/tea?widgetKey={KEY}"), False),
        (Reply("tea", headers={"Set-Cookie": "store=london"}), False),
        (Reply("tea", headers={"Set-Cookie": "currency=EUR"}), False),
    ],
)
def test_nor_do_items_with_a_disguise_from_a_header(answer, is_disguised):
    class Heads(trawl.Spider):
        start_urls = A

        def parse(self, response):
            yield {"url": response.url, "cookie": response.headers.get("set-cookie")}

    options = {"crawl_dir": "crawl", "output": "items.jsonl"}
    pages = {f"{A}/tea?{name}={KEY}": "tea" for name in ("token", "widgetKey")}
    FakeWeb({A: answer, **pages}).crawl(Heads(), record=True, **options)
    night = Path("items.jsonl").read_text()
    unmet = FakeWeb({}).crawl(Heads(), replay="last", **options).unmet
    assert ["is disguised in 1 item" in each for each in unmet] == [True] * is_disguised
    assert Path("items.jsonl").read_text() == night


class Guest(trawl.Spider):
    start_urls = A

    def parse(self, response):
        yield {"title": response.css("title::text").get()}


@pytest.mark.parametrize(
    "key", ["AIzaSyD4x-Qm7vTk2_pLw9RbN-cE5hZu1_sYfG8", "q7Lm2/Xw9Tb4+Rk1Zp6/Nd3Vs8Hc5Jg0="]
)
def test_a_key_is_known_as_random_although_its_alphabet_has_punctuation(key):
    url = f"{A}/?key={quote(key, safe='')}"
    FakeWeb({url: page("Members' tea")}).crawl(Guest(start_urls=url), crawl_dir="crawl", record=True)
    assert_lacks(key, quote(key, safe=""))


@pytest.mark.parametrize(
    "field",
    [
        ("Set-Cookie", "visitor=480913377215; Path=/"),
        ("Set-Cookie", "member=480913377215; Domain=b.example"),
        ("Set-Cookie2", "member=480913377215"),
        ("Authentication-Info", 'nextnonce="480913377215"'),
        ("X-Session", "480913377215"),
        ("X-Stripe-Key", "sk480913377215a7b3"),
        ("X-Next-Page", "https://ann:480913377215@a.example/"),
        ("Operation-Location", "/status?api_key=480913377215"),
    ],
    ids=str,
)
def test_a_header_that_holds_a_secret_is_disguised_whatever_its_value(field):
    web = FakeWeb({A: Reply(page("Members' tea"), headers=dict([field]))})
    web.crawl(Guest(), crawl_dir="crawl", record=True)
    assert_lacks("480913377215")


@pytest.mark.parametrize(
    "write",
    [html.escape, quote, quote_plus, json.dumps, lambda text: json.dumps(text).replace("/", r"\/")],
    ids=["HTML", "path", "form", "JSON", "JSON with slashes"],
)
def test_a_secret_is_found_as_a_page_escapes_it(write):
    password = 'Tr0ub4dor &/"grün'
    sessions = trawl.SessionManager(default=trawl.Session(auth=("ann", password)))
    web = FakeWeb({A: page("Members' tea", tail=write(password))})
    web.crawl(Guest(sessions=sessions), crawl_dir="crawl", record=True)
    assert_lacks("Tr0ub4dor")


@pytest.mark.parametrize("value", ["ab12cd34ef56", "qwhdkzmvnbxlpoeiruty"])
def test_a_given_cookie_of_any_name_is_found_if_it_is_no_word(value):
    sessions = trawl.SessionManager(default=trawl.Session(cookies={"member": value}))
    web = FakeWeb({A: page("Members' tea", tail=value)})
    web.crawl(Guest(sessions=sessions), crawl_dir="crawl", record=True)
    assert_lacks(value)


def test_a_number_that_holds_a_cookies_disguise_is_not_taken_for_it():
    options = {"crawl_dir": "crawl", "output": "items.jsonl"}
    web = FakeWeb({A: Reply(page("4011111199"), headers={"Set-Cookie": "sid=204518"})})
    web.crawl(Guest(), record=True, **options)
    assert FakeWeb({}).crawl(Guest(), replay="last", **options).unmet == []


def test_a_key_that_a_callback_sends_is_not_kept_in_the_redirect_that_repeats_it():
    class Api(Guest):
        def parse(self, response):
            yield trawl.Request(f"{A}/old?stripe_key={KEY}", callback=self.read)

        def read(self, response):
            return super().parse(response)

    new = f"{A}/new?stripe_key={KEY}"
    web = FakeWeb({A: "home", f"{A}/old?stripe_key={KEY}": Reply.redirect(new), new: page("Members' tea")})
    web.crawl(Api(), crawl_dir="crawl", record=True)
    assert_lacks(KEY)
    assert FakeWeb({}).crawl(Api(), crawl_dir="crawl", replay="last").items == [{"title": "Members' tea"}]


@pytest.mark.parametrize("owner", ["widget", "product"])
def test_pages_that_differ_in_a_key_which_may_be_a_secret_replay_as_they_were(owner):
    ids = [f"64b7f0c2a9d31e5f8a7b6c{n:02}" for n in range(4)]

    class Widgets(trawl.Spider):
        start_urls = A

        def parse(self, response):
            yield {"id": response.css("title::text").get(), "url": response.url}
            yield response.follow_all()
            if not response.depth:
                yield from (trawl.Request(f"{A}/api", json={f"{owner}Key": each}) for each in ids)

    links = {f"/item?{owner}Key={each}": each for each in ids}
    pages = {A + link: page(each, *links) for link, each in links.items()}
    pages[f"{A}/newest"] = Reply.redirect(next(iter(links)))
    web = FakeWeb(
        {A: page("home", *links, "/newest"), **pages, f"{A}/api": lambda hit: page(hit.body.decode())}
    )
    night = web.crawl(Widgets(), crawl_dir="crawl", record=True)
    cli("export", "--crawl-dir", "crawl", "-o", "night.warc")
    for source in ("last", "night.warc"):
        again = FakeWeb({}).crawl(Widgets(), crawl_dir="crawl", replay=source)
        assert sorted(again.items, key=str) == sorted(night.items, key=str)
    assert len(night.items) == 9


def test_a_products_id_in_a_key_or_a_members_cookie_is_no_secret():
    ids = [f"64b7f0c2a9d31e5f8a7b6c{n:02}" for n in range(4)]

    class Products(trawl.Spider):
        sessions = trawl.SessionManager(default=trawl.Session(cookies={"member": COOKIE}))
        start_urls = f"{A}/item?productKey={ids[0]}"

        def parse(self, response):
            yield {"id": response.css("title::text").get(), "sent": response.request.body.decode()}
            yield response.follow_all()
            if not response.depth:
                yield from (
                    trawl.Request(f"{A}/api", json={"categoryKey": each}) for each in ("green", "black")
                )

    links = [f"/item?productKey={each}" for each in ids]
    pages = {
        A + link: Reply(page(each, *links), headers={"Set-Cookie": f"last_viewed={each}"})
        for each, link in zip(ids, links, strict=True)
    }
    web = FakeWeb({**pages, f"{A}/api": lambda hit: page(hit.body.decode())})
    night = web.crawl(Products(), crawl_dir="crawl", record=True)
    cli("export", "--crawl-dir", "crawl", "-o", "night.warc")
    for source in ("last", "night.warc"):
        again = FakeWeb({}).crawl(Products(), crawl_dir="crawl", replay=source)
        assert sorted(again.items, key=str) == sorted(night.items, key=str)
    assert len(night.items) == 6


def test_what_only_looks_like_a_secret_is_replayed_as_it_was():
    sku = "3f2504e0-4f89-11d3-9a0c-0305e82c3301"

    class Cursors(trawl.Spider):
        start_urls = f"{A}/list"

        def parse(self, response):
            yield response.json()
            if cursor := response.json().get("nextPageToken"):
                yield response.follow(f"/list?pageToken={cursor}")
            if link := response.json().get("link"):
                yield response.follow(link)

    web = FakeWeb(
        {
            f"{A}/list": Reply(
                {"nextPageToken": KEY, "sku": sku}, headers={"Set-Cookie": f"last_seen={sku}"}
            ),
            f"{A}/list?pageToken={KEY}": {"token": CSRF, "link": f"/file?signature={COOKIE}"},
            f"{A}/file?signature={COOKIE}": {"link": f"/file?signature={CSRF}"},
            f"{A}/file?signature={CSRF}": {"sku": sku},
        }
    )
    night = web.crawl(Cursors(), crawl_dir="crawl", record=True)
    assert len(night.items) == 4
    assert FakeWeb({}).crawl(Cursors(), crawl_dir="crawl", replay="last").items == night.items
    cli("export", "--crawl-dir", "crawl", "-o", "night.warc")
    assert FakeWeb.from_warc("night.warc").crawl(Cursors()).items == night.items
