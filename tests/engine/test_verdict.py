"""With no setting, a crawl that went wrong is called bad, and no other is."""

import json
from pathlib import Path

import pytest
from web import Answer, cli, page

import trawl
from trawl import CrawlConfig, Expect
from trawl.testing import FakeWeb, Fault, Reply, run

A = "https://a.example"


class Shop(trawl.Spider):
    start_urls = A

    def parse(self, response):
        yield response.follow_all("a.tea", self.tea)
        yield response.follow_all("a.more")

    def tea(self, response):
        for tea in response.css("div"):
            yield {name: tea.css(f".{name}::text").get() for name in ("name", "price", "award")}


class Everything(trawl.Spider):
    start_urls = A

    def parse(self, response):
        yield {"url": response.url}
        yield response.follow_all()


def links(kind, targets):
    return "".join(f"<a class={kind} href={target}>x</a>" for target in targets)


def tea(number, price="<b class=price>4</b>"):
    return f"<div><i class=name>Tea {number}</i>{price}</div>"


def teas(numbers, **options):
    return {f"/{number}": tea(number, **options) for number in numbers}


def shop(count):
    return {"/": links("tea", teas(range(count))), **teas(range(count))}


def answering(answer, numbers):
    return {f"/{number}": answer for number in numbers}


def web(pages):
    return FakeWeb({path if "//" in path else A + path: each for path, each in pages.items()})


def verdicts(*nights, kind=Shop, **settings):
    """What is unmet on each night, as one text."""
    spiders = (kind(config=CrawlConfig(**settings)) for _ in nights)
    return [" ".join(web(pages).crawl(next(spiders), crawl_dir="state").unmet) for pages in nights]


def site_verdicts(*nights, **options):
    sources = (
        trawl.CrawlSource(A, session_manager=web(pages).sessions(), crawl_dir="state", **options)
        for pages in nights
    )
    return [" ".join(run(source.crawl).unmet) for source in sources]


@pytest.mark.parametrize(
    ("change", "said", "page_named"),
    [
        ({"/": 404}, "No start page could be read", "/"),
        ({"/": Fault.REFUSED}, "No start page could be read", "/"),
        ({"/": "Back soon"}, "gave no item", "/"),
        (answering("A new design", range(60)), "fell from 100 to 40", "/"),
        (answering(404, range(60)), "fell from 100 to 40", "/"),
        (answering(500, range(6)), "6 of 101 pages were blocked or failed", "/0"),
        (answering(403, range(6)), "6 of 101 pages were blocked or failed", "/0"),
        (answering(404, range(1, 9)) | {"/0": 500}, "lost 1 page, and its items fell from 100 to 91", "/0"),
        (teas(range(7, 67), price=""), "'price' is filled in 40% of the items", "/7"),
    ],
)
def test_a_bad_night_says_what_was_seen_and_where(change, said, page_named):
    good, bad, mended = verdicts(shop(100), shop(100) | change, shop(100), concurrency=1)
    assert (good, mended) == ("", "")
    assert said in bad
    assert A + page_named in bad


@pytest.mark.parametrize(
    "nights",
    [
        pytest.param([shop(50) | answering(404, range(20))] * 2, id="dead links"),
        pytest.param([shop(50), shop(40), shop(120), shop(61)], id="the shop shrinks and grows"),
        pytest.param([shop(100), shop(100) | {"/7": 500}], id="one broken page"),
        pytest.param([shop(100) | {"/7": 500}, shop(80) | {"/7": 500}], id="it was broken before"),
        pytest.param([shop(9) | teas([1, 2], price="<b class=award>Gold</b>"), shop(9)], id="a rare field"),
        pytest.param(
            [
                {
                    **shop(5),
                    "/": links("tea", [*teas(range(5)), "//dead.example/"]),
                    "https://dead.example/robots.txt": Fault.REFUSED,
                }
            ]
            * 2,
            id="a dead domain",
        ),
    ],
)
def test_these_nights_are_good(nights):
    assert verdicts(*nights) == [""] * len(nights)


def test_a_host_that_answered_last_night_is_no_dead_domain():
    other = {f"https://b.example/{number}": tea(f"b{number}") for number in range(10)}
    both = {**shop(30), **other, "/": links("tea", [*teas(range(30)), *other])}
    good, bad = verdicts(both, both | {"https://b.example/robots.txt": Fault.REFUSED})
    assert good == ""
    assert "10 of 41 pages" in bad


def test_a_crawl_needs_something_to_start_from():
    assert "nothing to start from" in web({}).crawl(Shop(start_urls=[])).unmet[0]
    assert "out of scope" in web({}).crawl(Shop(allowed_domains="b.example")).unmet[0]


def test_one_callback_that_raises_is_enough_unless_a_share_is_allowed():
    class Strict(Shop):
        def tea(self, response):
            yield {"price": int(response.css(".price::text").get())}

    night = shop(100) | {"/7": "Sold out"}
    assert f"raised, stalled or crashed on 1 page. At {A}/7: TypeError" in verdicts(night, kind=Strict)[0]
    assert verdicts(night, kind=Strict, expect=Expect(max_failed_share=0.02)) == [""]


@pytest.mark.parametrize(
    ("expect", "change"),
    [
        (Expect(max_failed_share=0.3), answering(500, range(5))),
        (Expect(max_drop=0.9), answering(404, range(16))),
        (Expect(min_items=0), {"/": "Nothing today"}),
        (Expect(filled={"price": 0}), teas(range(20), price="")),
    ],
)
def test_an_expect_replaces_its_own_check(expect, change):
    assert verdicts(shop(20), shop(20) | change, expect=expect) == ["", ""]


def test_an_expect_leaves_the_other_checks_in_force():
    _, bad = verdicts(shop(20), shop(20) | teas(range(20), price=""), expect=Expect(filled={"name": 1}))
    assert "'price' is filled in 0%" in bad


def test_an_item_key_that_no_item_has():
    assert "item_key 'sku'" in verdicts(shop(3), item_key="sku")[0]


def test_a_spider_that_only_saves_files_is_good():
    class Files(Shop):
        def parse(self, response):
            yield response.follow("/0", self.saved, save_to="tea.html")

        def saved(self, response):
            pass

    assert verdicts(shop(1), kind=Files) == [""]


@pytest.mark.parametrize("limit", [{"max_pages": 5}, {"max_items": 3}, {"deny": r"/\d\d"}])
def test_a_limited_crawl_is_not_compared_with_a_whole_one_and_does_not_lower_the_bar(limit):
    assert verdicts(shop(100)) + verdicts(shop(100), **limit) == ["", ""]
    assert "fell from 100 to 20" in verdicts(shop(20))[0]


# Chains


def listing(address, pages=4, each=40):
    """A listing whose pages are at `address(number)`, with a page for each tea."""
    site = teas(range(pages * each))
    for number in range(pages):
        onward = links("more", [address(number + 1)] * (number + 1 < pages))
        site[address(number) if number else "/"] = (
            links("tea", teas(range(number * each, number * each + each))) + onward
        )
    return site


ADDRESSES = [lambda n: f"/page/{n}", lambda n: f"/?after={'vwxyz'[n]}", lambda n: f"/shelf-{'vwxyz'[n]}"]


@pytest.mark.parametrize("lost", [1, 3])
@pytest.mark.parametrize("address", ADDRESSES)
def test_a_lost_page_of_a_listing_spoils_even_the_first_night(address, lost):
    (bad,) = verdicts(listing(address) | {address(lost): 500})
    assert (
        f"only way on through a listing, so any number of pages may be missing. At {A}{address(lost)}" in bad
    )


@pytest.mark.parametrize("lost", [1, 3])
def test_so_it_does_when_one_callback_reads_every_page(lost):
    night = listing(ADDRESSES[0]) | {f"/page/{lost}": 500}
    assert "only way on" in verdicts(night, kind=Everything)[0]


def test_a_lost_section_counts_for_what_the_other_sections_hold():
    sections = {f"/s{n}": links("tea", teas(range(20 * n, 20 * n + 20))) for n in range(8)}
    (bad,) = verdicts({"/": links("more", sections), **sections, **teas(range(160)), "/s3": 500})
    assert "would probably have led to about 20 more" in bad


def test_a_broken_page_at_the_end_of_a_side_path_is_no_chain():
    night = {
        **shop(60),
        "/": links("tea", [*teas(range(60)), "/about"]),
        "/about": page("a", "/team"),
        "/team": 500,
    }
    assert verdicts(night, kind=Everything) == [""]


def test_a_site_crawl_gets_past_a_lost_page_whose_links_it_remembers():
    site = listing(ADDRESSES[0])
    assert site_verdicts(site, site | {"/page/1": 500}) == ["", ""]


# Pages that are fetched once


class News(Shop):
    def parse(self, response):
        yield response.follow_all("a.tea", self.tea, once=True)


def news(numbers, **options):
    pages = {f"/{n}": "".join(tea(f"{n}.{part}", **options) for part in range(5)) for n in numbers}
    return {"/": links("tea", pages), **pages}


def test_skipped_pages_count_for_all_the_items_that_they_gave():
    nights = [news(range(10)), news(range(10)), news(range(5, 15)), news([])]
    assert list(map(bool, verdicts(*nights, kind=News, expect=Expect(min_items=50)))) == [0, 0, 0, 1]


def test_a_quiet_night_does_not_make_the_usual_fields_forgotten():
    *good, bad = verdicts(news(range(10)), news(range(10)), news(range(12), price=""), kind=News)
    assert good == ["", ""]
    assert "'price' is filled in 0%" in bad


def test_new_pages_that_give_nothing_are_noticed_and_fetched_again():
    def redesigned(count):
        return news(range(count)) | answering("A new design", range(20, count))

    one, several = verdicts(news(range(20)), redesigned(21), redesigned(24), kind=News)[1:]
    assert one == ""
    assert "4 of the 4 new pages gave no item" in several
    assert len(web(news(range(24))).crawl(News(), crawl_dir="state").items) == 20


# Sites


def titled(count, body="<p>All about tea {}.</p>", title="Tea {}"):
    pages = {f"/{n}": f"<title>{title}</title>{body}".replace("{}", str(n)) for n in range(count)}
    return {"/": page("Home", *pages, tail="<p>Welcome.</p>"), **pages}


@pytest.mark.parametrize(
    ("night", "said"),
    [
        (titled(9, "<p>We are back at {} o'clock.</p>", "Back soon"), "same title"),
        (titled(9, "<p>Please log in.</p>"), "same content"),
        (titled(9, "<script src=app.js></script>"), "lost their text"),
    ],
)
def test_a_notice_in_place_of_every_page_keeps_the_markdown(night, said):
    assert said in site_verdicts(titled(9), night, markdown="text")[1]
    assert "All about tea 3." in Path("text/a.example/3.md").read_text()


def test_a_site_whose_every_page_is_edited_is_good():
    nights = titled(9, title="Teas"), titled(9, "<p>More about tea {}.</p>", "Our teas")
    assert site_verdicts(*nights, markdown="text") == ["", ""]


def test_a_bad_night_calls_no_page_removed_even_in_a_new_file():
    site_verdicts(titled(9), changes=True, compare="text", chunks="first.jsonl")
    night = titled(9) | answering(404, range(8))
    assert site_verdicts(night, changes=True, compare="text", chunks="second.jsonl", output="o.jsonl") != [""]
    assert Path("second.jsonl").read_text() == Path("o.jsonl").read_text() == ""


def sitemap(*paths):
    return "<urlset>" + "".join(f"<url><loc>{A}{path}</loc></url>" for path in paths) + "</urlset>"


@pytest.mark.parametrize(
    ("option", "files", "is_bad"),
    [
        (f"{A}/map.xml", {}, True),
        (f"{A}/map.xml", {"/map.xml": 500}, True),
        (True, {"/robots.txt": f"Sitemap: {A}/map.xml"}, True),
        (
            True,
            {"/robots.txt": f"Sitemap: {A}/map.xml\nSitemap: {A}/old.xml", "/map.xml": sitemap("/1")},
            False,
        ),
        (
            True,
            {
                "/robots.txt": f"Sitemap: {A}/map.xml\nSitemap: {A}/b.xml",
                "/map.xml": sitemap("/1"),
                "/b.xml": 500,
            },
            True,
        ),
        (True, {}, False),
    ],
)
def test_a_sitemap_that_was_asked_for_must_be_read(option, files, is_bad):
    (verdict,) = site_verdicts(titled(3) | files, sitemap=option)
    assert ("sitemap could not be read" in verdict, bool(verdict)) == (is_bad, is_bad)


def test_a_sitemap_that_was_there_last_night_is_missed():
    assert "sitemap" in site_verdicts(titled(3) | {"/sitemap.xml": sitemap("/1")}, titled(3), sitemap=True)[1]


def test_a_link_check_that_was_turned_away_fails_and_still_reports(serve):
    server = serve({"/": page("home", "/busy", "/gone"), "/busy": Answer(status=429)})
    done = cli("links", server.url, "--max-blocked-retries", 0, "--patience", 0)
    assert f"1 of the site's own pages could not be read, such as {server.url}/busy" in done.stderr
    assert [json.loads(line)["status"] for line in done.stdout.splitlines()] == [404]
    server.routes["/gone"] = page("back")
    assert cli("links", server.url, "--max-blocked-retries", 0, "--patience", 0).returncode == 1


# Blocks and logins


@pytest.mark.parametrize(
    "challenge",
    [
        Reply("", 200, {"cf-mitigated": "challenge"}),
        Reply("", 202, {"x-amzn-waf-action": "challenge"}),
        Reply("", 404, {"x-vercel-mitigated": "challenge"}),
        Reply("<title>Just a moment...</title><script>window._cf_chl_opt = {}</script>"),
        Reply("<p>Please enable JS</p><script src='https://ct.captcha-delivery.com/c.js'></script>", 503),
    ],
)
def test_a_challenge_is_a_block_whatever_its_status(challenge):
    result = web(shop(10) | answering(challenge, range(2))).crawl(Shop())
    assert result.stats.failures == {"blocked": 2}
    assert "2 of 11 pages" in result.unmet[0]


@pytest.mark.parametrize(
    "extra",
    [
        "<script src=/cdn-cgi/challenge-platform/scripts/jsd/main.js></script>",
        "<p>A challenge page defines <code>window._cf_chl_opt</code>.</p>",
        "<script src='https://ct.captcha-delivery.com/c.js'></script><p>" + "Steep the leaves. " * 100,
    ],
)
def test_a_page_that_only_names_a_firewall_is_no_challenge(extra):
    assert len(web(shop(1) | {"/0": tea(0) + extra}).crawl(Shop()).items) == 1


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (401, "login"),
        (500, "login"),
        (Reply("", 200, {"cf-mitigated": "challenge"}), "login"),
        ([429, "Welcome"], "finished"),
        (Reply.redirect("/accounts/profile/"), "finished"),
    ],
)
def test_a_login_whose_last_answer_is_a_refusal_has_failed(answer, reason):
    class Member(Shop):
        async def login(self, session):
            await session.fetch(f"{A}/members-only")
            await session.fetch(trawl.Request(f"{A}/login", data={"password": "tea"}))

    assert web(shop(2) | {"/members-only": 403, "/login": answer}).crawl(Member()).reason == reason


def paginated(pages, per_page=10):
    site = teas(range(pages * per_page))
    for number in range(pages):
        listed = links("tea", teas(range(number * per_page, (number + 1) * per_page)))
        more = links("more", [f"/page/{number + 1}"] if number + 1 < pages else [])
        site[f"/page/{number}" if number else "/"] = listed + more
    return site


@pytest.mark.parametrize(
    ("answer", "words"),
    [(404, "are not found"), ("Back soon", "give nothing"), (Reply.redirect("/"), "redirect")],
)
def test_a_listing_that_ends_early_without_an_error_is_noticed(answer, words):
    first, second = verdicts(paginated(6), paginated(6) | {"/page/4": answer})
    assert first == ""
    assert "fell from 60 to 40" in second
    assert f"{words}, such as {A}/page/4" in second


@pytest.mark.parametrize("answer", [404, "Back soon"])
def test_a_shop_that_shrinks_is_good_if_its_listing_ends_as_it_did(answer):
    def night(pages):
        site = paginated(pages)
        site[f"/page/{pages - 1}"] += links("more", [f"/page/{pages}"])
        return site | {f"/page/{pages}": answer}

    assert verdicts(night(6), night(4)) == ["", ""]


def test_a_notice_in_place_of_a_part_of_a_site_is_noticed():
    def site(notices):
        pages = {f"/{number}": page("Back soon" if number < notices else number) for number in range(20)}
        return {"/": page("home", *pages), **pages}

    first, few, many = site_verdicts(site(0), site(3), site(12))
    assert (first, few) == ("", "")
    assert "9 of 21 pages now have the same title" in many


def test_a_change_of_bounds_does_not_excuse_a_crawl_that_found_no_link():
    assert verdicts(shop(10), kind=Everything) == [""]
    assert "fell from 11 to 1" in verdicts({"/": "Back soon"}, kind=Everything, max_depth=20)[0]


@pytest.mark.parametrize("name", ["items.jsonl", "items.csv"])
def test_an_empty_file_is_kept_only_if_an_earlier_crawl_may_have_left_it(name):
    def night(pages):
        return web(pages).crawl(Shop(config=CrawlConfig(item_key="name")), **options).unmet

    options = {"output": name, "crawl_dir": "state", "changes": True}
    Path(name).touch()
    assert night(shop(3) | {"/0": 500})
    assert "Tea 1" in Path(name).read_text()
    assert not (night(shop(3)) or night(shop(3)))
    assert night(shop(4) | {"/0": 500})
    assert Path(name).read_text() == ""
    assert list(Path().glob(".items*")) == []
