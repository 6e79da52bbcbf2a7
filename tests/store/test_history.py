"""What a job's good crawls pass on, and what accept, trials and other jobs do to that. Both stores."""

import base64
import dataclasses
import json
import re
import subprocess
import sys
import typing
from pathlib import Path

import pytest
import trio
from web import cli, command, page

import trawl
from trawl.testing import FakeWeb, Reply, run

A = "https://a.example"


class Shop(trawl.Spider):
    start_urls = A
    config = trawl.CrawlConfig(item_key="name", max_retries=0, patience=0)
    city = ""

    def on_start(self, resuming):
        self.log = Path("hooks.jsonl")

    def parse(self, response):
        yield response.follow_all(callback=self.tea, allow="/teas/")
        yield response.follow_all(callback=self.tea, allow="/news/", once=True)
        yield response.follow_all(allow="/shelves/")

    def tea(self, response):
        for line in response.text.split():
            name, price = line.split("=")
            yield {"name": name, "price": price + self.city}

    def on_commit(self, items):
        self.write("commit", items)

    def on_removed(self, keys):
        self.write("removed", keys)

    def write(self, hook, values):
        with self.log.open("a") as file:
            file.writelines(json.dumps([hook, each["name"]]) + "\n" for each in values)


def told():
    """What each hook has been given since the last call."""
    log = Path("hooks.jsonl")
    calls = [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
    log.unlink(missing_ok=True)
    return {hook: sorted(name for each, name in calls if each == hook) for hook, _ in calls}


def shop(names, **others):
    pages = {f"/teas/{name}": f"{name}=1" for name in names}
    pages |= {"/" + path.replace("_", "/"): each for path, each in others.items()}
    return FakeWeb({A: page("home", *pages), **{A + path: each for path, each in pages.items()}})


def names(count):
    return [f"t{number:02}" for number in range(count)]


class Nights:
    def __init__(self, place):
        self.place = place
        self.run = trio.run if "store" in place else run

    def engine(self, web, spider=None, **options):
        return trawl.CrawlerEngine(
            spider or Shop(), web.sessions(), **{"changes": True, **self.place, **options}
        )

    def __call__(self, web, spider=None, **options):
        return self.run(self.engine(web, spider, **options).crawl)

    def accept(self, web, **options):
        return self.run(self.engine(web, **options).accept)


@pytest.fixture(params=["directory", "store"])
def night(request):
    is_store = request.param == "store"
    return Nights({"store": request.getfixturevalue("postgres").url} if is_store else {"crawl_dir": "state"})


def given(result):
    return sorted(f"{item['name']}={item['price']}" for item in result.items)


def removed(result):
    return sorted(key["name"] for key in result.removed)


# Hooks


def test_a_bad_crawl_reaches_no_hook_and_the_next_good_one_gives_its_changes(night):
    night(shop(names(10)))
    assert told() == {"commit": names(10)}
    assert night(shop(names(3), teas_t00="t00=2")).unmet
    assert told() == {}
    night(shop(names(9), teas_t00="t00=2"))
    assert told() == {"commit": ["t00"], "removed": ["t09"]}


def test_what_a_bad_first_crawl_gave_its_hook_is_put_right(night):
    assert night(shop(["a", "withdrawn"], teas_broken="no price")).unmet
    assert told() == {"commit": ["a", "withdrawn"]}
    night(shop(["a"]))
    assert told() == {"commit": ["a"], "removed": ["withdrawn"]}


def test_a_hook_that_fails_on_held_items_is_resumed_from_its_position(night):
    class Failing(Shop):
        def on_commit(self, items):
            if Path("hooks.jsonl").exists():
                raise OSError("The database is down.")
            super().on_commit(items)

    Failing.name = "shop"
    night(shop(["t00"]))
    told()
    many = shop([], teas_all=" ".join(f"{name}=2" for name in names(250)))
    with pytest.raises(OSError, match="database is down"):
        night(many, Failing())
    first = told()["commit"]
    many.hits.clear()
    assert not night(many).unmet
    assert sorted(first + told()["commit"]) == sorted(names(250))
    assert many.hits == []


def test_a_stream_is_live_even_on_a_bad_night(night):
    async def streamed():
        async with night.engine(shop(["new"])).stream() as items:
            found = [item["name"] async for item in items]
        return found, items.result

    night(shop(names(10)))
    items, result = night.run(streamed)
    assert items == ["new"]
    assert result.unmet


# Accepting


def test_accept_does_what_a_good_ending_does_and_fetches_nothing(night):
    night(shop(names(10)), output="teas.csv")
    told()
    small = shop(names(3), teas_t00="t00=2")
    assert night(small, output="teas.csv").unmet
    assert "t09" in Path("teas.csv").read_text()
    small.hits.clear()
    result = night.accept(small, output="teas.csv")
    assert (result.unmet, removed(result), small.hits) == ([], names(10)[3:], [])
    assert Path("teas.csv").read_text().split() == ["name,price", "t00,2"]
    assert told() == {"commit": ["t00"], "removed": names(10)[3:]}
    assert not night.accept(small).unmet
    assert not night(small).unmet
    assert told() == {}


def test_pages_that_failed_in_an_accepted_crawl_are_excused_while_they_keep_failing(night):
    assert night(shop(names(5), teas_private=403)).unmet
    night.accept(shop([]))
    assert [bool(night(shop(names(5), teas_private=each)).unmet) for each in (403, 403, "p=1", 403)] == [
        0,
        0,
        0,
        1,
    ]


def test_only_a_crawl_that_has_ended_can_be_accepted():
    with pytest.raises(trawl.StateError, match="no crawl to accept"):
        Nights({}).accept(shop([]))
    night = Nights({"crawl_dir": "state"})
    slow = Shop(config=trawl.CrawlConfig(item_key="name", host_delay=10, max_time=25))
    assert night(shop(names(9)), slow).paused
    with pytest.raises(trawl.StateError, match="has not ended"):
        night.accept(shop([]))


def test_accept_on_the_command_line_publishes_a_site(serve):
    server = serve({"/": page("home", *range(9)), **{f"/{n}": page(n, tail=f"<p>Tea {n}") for n in range(9)}})
    arguments = [
        "site",
        server.url,
        "--markdown",
        "text",
        "--processes",
        1,
        "--changes",
        "--removed",
        "gone.csv",
    ]
    cli(*arguments, "--name", "my teas")
    server.routes["/"] = page("home", 0)
    assert "trawl accept 'my teas'" in cli(*arguments, "--name", "my teas").stderr
    assert len(list(Path("text").rglob("*.md"))) == 10
    server.hits.clear()
    assert cli("accept", "my teas").returncode == 0
    assert (len(list(Path("text").rglob("*.md"))), server.hits) == (2, [])
    assert sorted(Path("gone.csv").read_text().split()) == [
        *(f"{server.url}/{n}" for n in range(1, 9)),
        "url",
    ]
    assert json.loads(cli("status", "--json").stdout)["accepted"]
    assert "good already" in cli("accept").stderr


# Removed items


@pytest.mark.parametrize("failure", [500, 403, Reply("", 404, {"cf-mitigated": "challenge"})])
def test_an_item_whose_page_fails_is_kept_while_a_withdrawn_one_is_removed(night, failure):
    impatient = trawl.CrawlConfig(item_key="name", max_retries=0, max_blocked_retries=0, patience=0)
    night(shop(names(50)))
    for count in (49, 48):
        assert removed(night(shop(names(count), teas_t00=failure), Shop(config=impatient))) == [f"t{count}"]
    assert given(night(shop(names(48)))) == []
    assert removed(night(shop(names(48), teas_t00=410))) == ["t00"]


def test_no_item_is_removed_while_a_listing_that_may_hold_it_fails(night):
    def with_shelves(answer):
        web = shop(names(60), shelves_1=answer, shelves_2="", shelves_3="")
        web.pages[f"{A}/teas/behind"] = "behind=1"
        return web

    night(with_shelves(page("shelf", "/teas/behind")))
    for _ in range(2):
        result = night(with_shelves(500))
        assert (result.unmet, removed(result)) == ([], [])
    assert removed(night(with_shelves("An empty shelf"))) == ["behind"]


def test_an_item_is_not_removed_for_robots_txt_a_limit_or_other_bounds(night):
    night(shop(names(10)))
    (guarded := shop(names(10))).pages[f"{A}/robots.txt"] = "User-agent: *\nDisallow: /teas/t01"
    assert removed(night(guarded)) == []
    for setting in ({"max_pages": 8}, {"deny": "t02"}, {"deny": "t02"}):
        assert (
            removed(night(shop(names(10)), Shop(config=trawl.CrawlConfig(item_key="name", **setting)))) == []
        )
    assert given(night(shop(names(10)))) == []


def test_a_skipped_page_keeps_its_item_and_comes_back_after_a_removal(night):
    night(shop(names(4), news_1="story=1"))
    assert removed(night(shop(names(3), news_1="story=1"))) == ["t03"]
    assert removed(night(shop(names(3)))) == ["story"]
    assert given(night(shop(names(3), news_1="story=1"))) == ["story=1"]


def test_a_once_page_is_fetched_again_if_a_page_behind_it_was_lost(night):
    class Deep(Shop):
        def parse(self, response):
            yield response.follow_all(callback=self.tea, allow="/teas/")
            yield response.follow_all(callback=self.story, allow="/news/", once=True)

        def story(self, response):
            yield response.follow("/comments", self.tea)

    def with_comments(answer):
        (web := shop(names(30), news_1="A story")).pages[f"{A}/comments"] = answer
        return web

    assert not night(with_comments(500), Deep()).unmet
    assert given(night(with_comments("comment=1"), Deep())) == ["comment=1"]
    result = night(web := with_comments("comment=1"), Deep())
    assert (f"{A}/news/1" in web.fetched, removed(result)) == (False, [])


# Several items with one key


def test_which_of_two_items_with_one_key_came_first_is_no_change(night):
    nights = ["a=1 a=2", "a=2 a=1", "a=1 a=2", "a=2 a=1", "a=2", "a=2", "a=3 a=2"]
    assert [given(night(shop([], teas_a=each))) for each in nights] == [
        ["a=1"],
        [],
        [],
        [],
        ["a=2"],
        [],
        ["a=3"],
    ]


# Jobs and trials


def test_each_value_of_an_argument_has_its_own_history(night):
    sizes = {"paris": 10, "rome": 2}
    results = [night(shop(names(sizes[city])), Shop(city=city)) for city in ("paris", "rome") * 2]
    assert [(len(each.items), each.unmet, removed(each)) for each in results] == [
        (n, [], []) for n in (10, 2, 0, 0)
    ]


def test_a_new_password_or_a_list_to_fill_makes_no_other_job(night):
    seen = []
    night(shop(["a"]), Shop(password="old", seen=seen))
    seen.append("a")
    assert given(night(shop(["a"]), Shop(password="new", seen=seen))) == []


def test_a_store_holds_nothing_that_depends_on_a_password(postgres):
    import psycopg

    Path("member.py").write_text(
        "import trawl\n"
        "class Member(trawl.Spider):\n"
        "    def __init__(self, user, password):\n"
        "        self.user, self.password = user, password\n"
        "    def start_requests(self):\n"
        "        return []\n"
        "if __name__ == '__main__':\n"
        "    import sys, trio\n"
        "    trio.run(trawl.CrawlerEngine(Member(*sys.argv[2:]), store=sys.argv[1]).crawl)\n"
    )

    def by_flags(user, password):
        cli("run", "member.py", "-a", f"user={user}", "-a", f"password={password}", "--store", postgres.url)

    def by_position(user, password):
        subprocess.run([sys.executable, "member.py", postgres.url, user, password], check=True)

    def digests_after(crawl, *account):
        crawl(*account)
        with psycopg.connect(postgres.url) as connection:
            sql = "SELECT value FROM trawl_member.notes UNION ALL SELECT identity FROM trawl_member.jobs"
            return set(re.findall("[0-9a-f]{32}", str(connection.execute(sql).fetchall())))

    for crawl, other_user in ((by_flags, "bob"), (by_position, "eve")):
        first = digests_after(crawl, "ann", "hunter2")
        assert digests_after(crawl, "ann", "letmein") == first
        assert digests_after(crawl, other_user, "hunter2") != first


@dataclasses.dataclass
class Account:
    user: str
    password: str


class Login(typing.NamedTuple):
    user: str
    password: str


def basic(*account):
    return {"Authorization": "Basic " + base64.b64encode(":".join(account).encode()).decode()}


def address(user, password):
    return A.replace("://", f"://{user}:{password}@")


def as_argument(name, make):
    return lambda *account, **place: trawl.CrawlerEngine(Shop(**{name: make(*account)}), **place).crawl


def as_expression(user, password, **place):
    async def crawl():
        async with trawl.WXPathEngine(**place).run(
            f"url('{address(user, password)}/')//a/@href", 1
        ) as values:
            return [value async for value in values]

    return crawl


PLACES_OF_A_PASSWORD = {
    "start URL": as_argument("start_urls", lambda *account: [f"{address(*account)}/"]),
    "URL": as_argument("mirror", address),
    "proxy": as_argument(
        "via", lambda user, password: f"socks5://{user}@mail.example:{password}/#@proxy:1080"
    ),
    "proxy without a scheme": as_argument("via", lambda user, password: f"{user}:{password}@proxy:1080"),
    "connection string": as_argument("database", lambda user, password: f"password={password} user={user}"),
    "mapping": as_argument("accounts", lambda user, password: [{"user": user, "Password": password}]),
    "short name": lambda user, password, **place: (
        trawl.CrawlerEngine(Shop(user=user, passwrd=password), **place).crawl
    ),
    "dataclass": as_argument("account", Account),
    "named tuple": as_argument("account", Login),
    "JSON": as_argument(
        "credentials", lambda user, password: json.dumps({"password": password, "user": user})
    ),
    "settings": as_argument("database", lambda user, password: f"password = {password},user = {user}"),
    "header": as_argument("fields", basic),
    "list of pairs": as_argument("credentials", lambda *account: ["eve:secret", ":".join(account)]),
    "pair": as_argument("basicAuth", lambda *account: account),
    "pair as text": as_argument("proxy_credentials", lambda *account: ":".join(account)),
    "site": lambda *account, **place: (
        trawl.CrawlSource(f"{address(*account)}/", sitemap=f"{address(*account)}/map.xml", **place).crawl
    ),
    "expression": as_expression,
}


@pytest.mark.parametrize("make", PLACES_OF_A_PASSWORD.values(), ids=PLACES_OF_A_PASSWORD)
def test_nor_on_a_password_inside_a_value(postgres, make):
    import psycopg

    def stored_after(*account):
        web = shop(["a"])
        web.pages[f"{A}/map.xml"] = f"<urlset><url><loc>{A}/</loc></url></urlset>"
        sessions = trawl.SessionManager(default=trawl.Session(transport=web))
        trio.run(make(*account, store=postgres.url, session_manager=sessions))
        with psycopg.connect(postgres.url) as connection:
            tables = "SELECT schemaname, tablename FROM pg_tables WHERE schemaname ~ '^trawl_'"
            names = connection.execute(tables).fetchall()
            rows = [connection.execute(f'SELECT * FROM "{each[0]}".{each[1]}').fetchall() for each in names]
            connection.execute(f'DROP SCHEMA "{names[0][0]}" CASCADE')
        assert account[1] not in str(rows)
        return {names[0][0], *re.findall(r"\b[0-9a-f]{32}\b", str(rows))}

    first = stored_after("ann", "hunter2")
    assert stored_after("ann", "letmein") == first
    assert stored_after("bob", "hunter2") != first


@pytest.mark.parametrize(
    "template",
    [
        "mailto:{}@shop.example",
        "from:{}@shop.example",
        "https://shop.example:8080/{}/@teas",
        "https://[::1]:8080/{}@",
        "https://ann:hunter2@{}.example/@teas",
        "https://a.example:80,https://{}.example/@teas",
        '{{"url":"https://a.example","mail":"{}@shop.example"}}',
        "https://a.example/?password=hunter2&city={}",
    ],
)
def test_what_only_looks_like_a_password_still_makes_another_job(template):
    night = Nights({"crawl_dir": "state"})
    for word in ("paris", "rome"):
        assert given(night(shop(["a"]), Shop(target=template.format(word)))) == ["a=1"]


@pytest.mark.parametrize("template", ["vault:{}", "C:/keys/{}.json", "ann:x,{}:y", '{{"user":"{}"}}'])
def test_so_do_credentials_that_are_no_pair_of_user_and_password(template):
    night = Nights({"crawl_dir": "state"})
    for word in ("paris", "rome"):
        assert given(night(shop(["a"]), Shop(credentials=template.format(word)))) == ["a=1"]


def test_and_so_does_a_key_that_only_holds_some_letters_of_the_word():
    night = Nights({"crawl_dir": "state"})
    for word in ("paris", "rome"):
        assert given(night(shop(["a"]), Shop(shops={"Compassworks": word}))) == ["a=1"]


MEMBER = """
import os, signal, trawl, trio

class Member(trawl.Spider):
    start_urls = "{}"

    async def parse(self, response):
        yield {{"url": response.url}}
        if not response.depth:
            os.kill(os.getpid(), signal.SIGINT)
            await trio.sleep(0.2)
        yield response.follow_all()
"""


def test_a_crawl_resumes_when_the_password_of_a_url_in_its_code_has_changed(serve):
    server = serve({"/": page("home", "/next"), "/next": page("next")})
    for password, status in (("old", 130), ("new", 0)):
        Path("member.py").write_text(MEMBER.format(server.url.replace("//", f"//ann:{password}@")))
        assert cli("run", "member.py").returncode == status
    assert server.fetched.count("/") == 1


def test_a_job_keeps_its_history_when_the_password_in_its_start_url_changes():
    night = Nights({"crawl_dir": "state"})
    night(shop(["a", "b", "c"]), Shop(start_urls=f"{address('ann', 'old')}/"))
    result = night(shop(["a", "b"]), Shop(start_urls=f"{address('ann', 'new')}/"))
    assert (given(result), len(result.removed)) == ([], 1)


def test_fresh_forgets_only_its_own_jobs_history():
    night = Nights({"crawl_dir": "state"})
    for city in ("paris", "rome"):
        night(shop(["a"]), Shop(city=city))
    assert given(night(shop(["a"]), Shop(city="rome"), fresh=True)) == ["a=1rome"]
    assert given(night(shop(["a"]), Shop(city="paris"))) == []
    told()
    assert night(shop(["a"], teas_broken="no price"), Shop(city="rome"), fresh=True).unmet
    assert told() == {}


SPIDER = """
import trawl

class Shop(trawl.Spider):
    config = trawl.CrawlConfig(item_key="name")
    start_urls = "{}"

    def parse(self, response):
        yield {{"name": self.name, "file": "{}"}}
"""


def test_two_files_with_one_class_name_have_their_own_history_even_when_they_move(serve):
    server = serve({"/": page("home")})
    for country in ("de", "fr"):
        Path(country).mkdir()
        Path(country, "shop.py").write_text(SPIDER.format(server.url, country))
    assert [bool(cli("run", f"{each}/shop.py", "--changes").stdout) for each in ("de", "fr", "de")] == [
        1,
        1,
        0,
    ]
    Path("fr").rename("france")
    assert cli("run", "france/shop.py", "--changes").stdout == ""


@pytest.mark.parametrize(("flags", "name"), [([], "shop"), (["--name", "teas"], "teas")])
def test_a_spiders_name_is_the_one_that_status_shows(serve, flags, name):
    Path("shop.py").write_text(SPIDER.format(serve({"/": page("home")}).url, ""))
    assert json.loads(cli("run", "shop.py", *flags).stdout)["name"] == name
    assert json.loads(cli("status", "--json").stdout)["name"] == name


def test_a_trial_changes_no_history_and_reaches_no_database_that_a_crawl_has_filled(night):
    def trial(web):
        return night(web, Shop(config=trawl.CrawlConfig(item_key="name", dev_cache=True)))

    web = shop(["a"], news_1="story=1")
    assert given(trial(web)) == given(trial(web)) == ["a=1", "story=1"]
    assert given(night(shop([], teas_a="a=2", news_1="story=1"))) == ["a=2", "story=1"]
    told()
    assert given(trial(web)) == ["a=1"]
    assert told() == {}
    assert given(night(shop([], teas_a="a=2", news_1="story=1"))) == []


def test_a_second_site_crawl_without_changes_still_gives_each_pages_content():
    reply = Reply("<h1>Assam</h1><p>Steep it.</p>", headers={"ETag": '"1"'})
    web = FakeWeb({A: lambda hit: 304 if "if-none-match" in hit.headers else reply})
    for change in ("new", "unchanged"):
        (found,) = run(trawl.CrawlSource(A, session_manager=web.sessions(), crawl_dir="state").crawl).items
        assert (found.change, found.markdown().split()[-1]) == (change, "it.")


# One command for every night, with a store


def test_a_crawl_with_an_id_is_made_once(postgres):
    night = Nights({"store": postgres.url})
    assert given(night(shop(["a"]), crawl_id="monday")) == ["a=1"]
    night(late := shop(["a", "b"]), crawl_id="monday", output="late.jsonl", fresh=True)
    assert json.loads(Path("late.jsonl").read_text())["name"] == "a"
    assert given(night(shop(["a", "b"]), crawl_id="tuesday")) == ["b=1"]
    assert given(night(late, crawl_id="monday")) == []
    assert late.hits == []
    assert given(night(shop(["a"]), Shop(city="rome"), crawl_id="monday")) == ["a=1rome"]


def test_a_crawl_id_needs_a_store():
    with pytest.raises(trawl.ConfigError, match="without a store"):
        trawl.CrawlerEngine(Shop(), crawl_id="monday")


def test_one_command_resumes_a_paused_crawl_and_then_starts_the_next(serve, postgres):
    server = serve({"/": page("home", *range(12)), "*": page("tea")})
    arguments = ["site", server.url, "--store", postgres.url]

    def printed_to_a_file(*more):
        with open("printed.jsonl", "w") as file:
            status = subprocess.run(command(*arguments, *more), stdout=file, timeout=90).returncode
        return status, len(Path("printed.jsonl").read_text().splitlines())

    assert printed_to_a_file("--host-delay", 0.3, "--max-time", 1.5)[0] == 130
    assert printed_to_a_file() == (0, 13)
    assert len(server.fetched) == 13
    assert printed_to_a_file() == (0, 13)
    assert len(server.fetched) == 26


# Removals that would be wrong


def keyed(item_key="name", **settings):
    return Shop(config=trawl.CrawlConfig(item_key=item_key, max_retries=0, patience=0, **settings))


def test_another_item_key_removes_nothing(night):
    night(shop(names(4)))
    assert removed(night(shop(names(4)), keyed(("name", "price")))) == []
    assert "removed" not in told()
    assert removed(night(shop(names(3)), keyed(("name", "price")))) == ["t03"]


def test_a_key_that_has_become_a_number_is_not_removed(night):
    class Numbers(Shop):
        def on_scraped_item(self, item):
            return item | {"name": int(item["name"])} if Path("mended").exists() else item

    night(shop("123"), Numbers())
    Path("mended").touch()
    assert removed(night(shop("12"), Numbers())) == ["3"]


def test_an_item_of_two_once_pages_stays_while_either_is_linked(night):
    both = {"news_a": "tea=1", "news_b": "tea=1"}
    for linked in ("news_a", "news_b"):
        night(shop(names(3), **both))
        assert removed(night(shop(names(3), **{linked: "tea=1"}))) == []
    assert removed(night(shop(names(3)))) == ["tea"]
    assert given(night(shop(names(3), news_a="tea=1"))) == ["tea=1"]


def test_a_small_test_run_does_not_keep_later_crawls_from_removing(night):
    night(shop(names(6)))
    night(shop(names(6)), keyed(deny="t0[3-5]"))
    assert removed(night(shop(names(6)[1:]))) == ["t00"]


def test_a_once_item_is_removed_although_the_bounds_have_changed_since_it_was_fetched(night):
    night(shop(names(3), news_a="a=1"))
    night(shop(names(3), news_a="a=1"), keyed(deny="zzz"))
    assert removed(night(shop(names(3)), keyed(deny="zzz"))) == ["a"]


def news(count, **others):
    return {f"news_{number}": f"n{number}=1" for number in range(count)} | others


def test_a_once_page_whose_item_was_blank_is_fetched_again(night):
    night(shop([], **news(6)))
    assert night(shop([], **news(8, news_new="="))).unmet == []
    assert given(night(shop([], **news(8, news_new="new=1")))) == ["new=1"]


def test_a_ban_from_every_new_once_page_is_noticed(night):
    night(shop([], **news(100)))
    (sentence,) = night(shop([], **news(100, news_a=403, news_b=403, news_c=403))).unmet
    assert "3 of the 3 new pages were blocked or failed" in sentence
