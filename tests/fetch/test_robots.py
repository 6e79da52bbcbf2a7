import gzip
import tracemalloc

import pytest
from web import Answer, causes, cli, crawl, gaps, page, redirect, text, titles, titles_spider

from trawl._fetch.robots_txt import RobotsRules
from trawl.testing import FakeWeb, Fault, Reply

A = "https://a.example"
RULES = b"User-agent: *\nDisallow: /private\n"


@pytest.mark.parametrize(
    "answer",
    [
        text(b"\xef\xbb\xbf" + RULES),
        text(RULES.decode().encode("utf-16")),
        text((RULES.decode() + "#" * 300_000 + "\nDisallow: /open\n").encode("utf-16")),
        text(b"# caf\xe9\n" + RULES.replace(b"\n", b"\r")),
        text(RULES + "# a comment\u2028Allow: /private\n".encode()),
        text(b"User-agent: *\nDisallow: /\nUser-agent: Trawl/2.0\nDisallow: /private\n"),
        text(RULES + b"#" * 600_000 + b"\nDisallow: /open\n"),
        Answer(gzip.compress(RULES + b"#" * 9_000_000), headers=["Content-Encoding: gzip"]),
        redirect("/rules", status=301),
        [text("", 503), text(RULES)],
    ],
    ids=[
        *("BOM", "UTF-16", "huge UTF-16", "Latin-1 and CR", "no line end"),
        *("own group", "huge", "packed", "moved", "down at first"),
    ],
)
async def test_rules_keep_the_crawl_out_by_link_and_by_redirect(serve, answer):
    routes = {
        "/": page("home", "/private", "/open", "/go"),
        "/open": page("open"),
        "/go": redirect("/private/2"),
    }
    server = serve({**routes, "/robots.txt": answer, "/rules": text(RULES)})
    result = await crawl(server.url, max_bytes=1000)
    assert titles(result) == ["home", "open"]
    assert result.stats.robots_denied == 2
    assert causes(result) == []
    assert not [target for target in server.fetched if "private" in target]


@pytest.mark.parametrize(
    "answer", [401, 403, 404, Reply.redirect("/robots.txt"), Reply.redirect("mailto:a@b")]
)
def test_no_file_allows_everything(answer):
    web = FakeWeb({f"{A}/robots.txt": answer, f"{A}/": page("home")})
    assert titles(web.crawl(titles_spider(A))) == ["home"]


@pytest.mark.parametrize(("answer", "cause"), [(429, "robots"), (503, "robots"), (Fault.HANG, "timeout")])
def test_an_unreachable_file_allows_nothing(answer, cause):
    web = FakeWeb({f"{A}/robots.txt": answer})
    result = web.crawl(titles_spider(*(f"{A}/{n}" for n in range(20))))
    assert web.fetched == []
    assert len(web.hits) == 4
    assert result.stats.failures == {cause: 20}
    assert "robots.txt could not be read" in result.failures[0].message


def test_the_identity_is_the_first_token_of_the_user_agent():
    rules = "User-agent: mozilla\nDisallow: /\n\nUser-agent: teabot\nDisallow: /b\n"
    web = FakeWeb({f"{A}/robots.txt": rules, f"{A}/": page("home", "/a", "/b")})
    web.crawl(titles_spider(A, user_agent="TeaBot/1.0 (like Mozilla)"))
    assert web.fetched == [f"{A}/", f"{A}/a"]
    assert {hit.headers["user-agent"] for hit in web.hits} == {"TeaBot/1.0 (like Mozilla)"}


@pytest.mark.parametrize(
    ("asked", "host_delay", "gap"), [("2.5", 1, 2.5), ("1", 4, 4), ("1e9", 0, 60), ("nan", 1, 1)]
)
def test_the_larger_of_crawl_delay_and_host_delay_applies(asked, host_delay, gap):
    web = FakeWeb(
        {f"{A}/robots.txt": f"User-agent: *\nCrawl-delay: {asked}", f"{A}/": page("home", "/a", "/b")}
    )
    web.crawl(titles_spider(A, host_delay=host_delay))
    assert gaps(web.hits) == [gap] * 3


def test_the_file_is_read_again_after_a_day():
    web = FakeWeb({f"{A}/robots.txt": [404, "User-agent: *\nDisallow: /"]})
    result = web.crawl(titles_spider(*(f"{A}/{n}" for n in range(40)), host_delay=3600))
    assert len(web.fetched) == 24
    assert result.stats.robots_denied == 16


def test_respect_robots_can_be_switched_off():
    web = FakeWeb({f"{A}/robots.txt": "User-agent: *\nDisallow: /", f"{A}/": page("home")})
    assert titles(web.crawl(titles_spider(A, respect_robots=False))) == ["home"]
    assert len(web.hits) == 1
    assert web.crawl(titles_spider(A)).reason == "robots"


def test_a_crawl_that_robots_txt_stopped_says_so(serve):
    found = cli("site", serve({"/robots.txt": text("User-agent: *\nDisallow: /")}).url)
    assert found.returncode == 1
    assert "Stopped by robots.txt" in found.stderr


@pytest.mark.parametrize(
    ("written", "is_ours"),
    [("acme-bot", True), ("ACME-Bot/2.1", True), ("acme", False), ("bot", False), ("acme-bots", False)],
)
def test_a_group_applies_only_if_it_names_the_whole_token(written, is_ours):
    rules = f"User-agent: {written}\nDisallow:\n\nUser-agent: *\nDisallow: /\n"
    web = FakeWeb({f"{A}/robots.txt": rules, f"{A}/": page("home")})
    web.crawl(titles_spider(A, user_agent="acme-bot/1.0"))
    assert web.fetched == ([f"{A}/"] if is_ours else [])


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("between", "allowed"),
    [
        ("Crawl-delay: 5\n", False),
        ("Crawl-delay: 5\n# a comment\n", False),
        ("\nCrawl-delay: 5\n", False),
        ("Request-rate: 1/5\n", False),
        ("Sitemap: https://a.example/map\n\n", False),
        ("Crawl-delay: 5\n \n", True),
        ("Disallow: /x\nCrawl-delay: 5\n", True),
    ],
)
def test_crawl_delay_ends_a_group_only_before_a_blank_line(between, allowed, end):
    written = f"User-agent: a\n{between}User-agent: b\nDisallow: /\n".replace("\n", end)
    assert RobotsRules(written.encode()).allows(f"{A}/", "a") == allowed


def test_each_agent_of_a_group_keeps_the_delay_that_is_written_under_it():
    rules = RobotsRules(
        b"User-agent: a\nCrawl-delay: 5\nUser-agent: b\nCrawl-delay: 9\nUser-agent: *\nAllow: /"
    )
    assert [rules.crawl_delay(agent) for agent in "abc"] == [5, 9, 0]


def test_rules_are_not_copied_for_each_agent_of_their_group():
    lines = [*(f"User-agent: bot{n}" for n in range(3000)), *(f"Disallow: /p{n}/" for n in range(3000))]
    RobotsRules(RULES).allows(A, "bot7")  # This imports the matcher, which is not to be measured.
    tracemalloc.start()
    try:
        allowed = RobotsRules("\n".join(lines).encode()).allows(f"{A}/p2999/", "bot7")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert not allowed
    assert peak < 5_000_000
