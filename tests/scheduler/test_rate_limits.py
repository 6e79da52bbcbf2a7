"""A crawl keeps to the pace that a host allows, and pages that are always refused fail by themselves."""

import random
from collections import Counter

import attrs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from limiters import A, FixedWindow, Flaky, LeakyBucket, Limited, TokenBucket, Workers, chain, flat
from web import Titles, page, titles, titles_spider

import trawl
from trawl.testing import FakeWeb, Reply

REFUSALS = [403, 429, 503]
refusals = st.sampled_from(REFUSALS)
rate_limiters = st.one_of(
    st.builds(
        kind,
        rate=st.sampled_from([0.15, 0.3, 0.7, 1, 2, 3.3, 7, 15, 50]) | st.floats(0.15, 50),
        burst=st.sampled_from([1, 1, 2, 5, 20]),
        counts_refused=st.booleans(),
    )
    for kind in (TokenBucket, LeakyBucket, FixedWindow)
)
workers = st.builds(Workers, st.integers(1, 5))
limiters = st.tuples(rate_limiters) | st.tuples(workers) | st.tuples(rate_limiters, workers)
latencies = st.sampled_from([(0.001, 0.003), (0.05, 0.2), (0.1, 0.1), (0.02, 1.5), (1, 1), (0.5, 3)])


@st.composite
def sites(draw):
    """The pages, and the numbers of those that are always refused."""
    count = draw(st.sampled_from([3, 8, 20, 45]))
    numbers = range(1, count)
    size = draw(st.integers(0, min(8, count - 1)))
    start = draw(st.integers(0, len(numbers) - size))
    side_by_side = st.sampled_from([numbers[start : start + size], numbers[len(numbers) - size :]])
    bad = set(draw(side_by_side | st.sets(st.sampled_from(numbers), max_size=size)))
    pages = chain(count, bad) if draw(st.booleans()) else flat(count)
    return pages | {f"{A}/{n}": draw(refusals) for n in sorted(bad)}, bad


@settings(max_examples=settings().max_examples // 2)
@given(sites(), limiters, refusals, st.sampled_from([None, None, 1, 5]), latencies, st.random_module())
def test_every_crawl_behind_a_limiter_ends_with_every_page_that_can_be_had(
    site, limiters, refusal, retry_after, latency, _
):
    pages, bad = site
    seed = random.randrange(1000)
    web = Limited(pages, *limiters, refusal=refusal, retry_after=retry_after, latency=latency, seed=seed)
    result = web.crawl(titles_spider(A, max_time=4 * 3600))
    assert result.reason == "finished"
    assert titles(result) == sorted(str(n) for n in range(len(pages)) if n not in bad)
    assert "patience" not in " ".join(result.unmet)


@pytest.mark.parametrize(
    ("limiter", "refusal"),
    [(TokenBucket(2), 503), (TokenBucket(2, 6), 429), (LeakyBucket(2, 6), 403), (FixedWindow(2, 4), 503)],
)
def test_a_crawl_runs_close_to_the_limit_and_is_seldom_refused(limiter, refusal):
    web = Limited(flat(200), attrs.evolve(limiter), refusal=refusal, latency=(0.001, 0.003))
    assert len(web.crawl(titles_spider(A)).items) == 200
    assert web.hits[-1].end < 120
    assert len(web.refused) < len(web.hits) / 5


@pytest.mark.parametrize("seed", range(6))
def test_a_slow_limit_that_understates_its_wait_costs_no_page(seed):
    web = Limited(flat(8), FixedWindow(0.15), refusal=403, retry_after=1, seed=seed)
    assert len(web.crawl(titles_spider(A)).items) == 8


def test_a_busy_server_is_kept_busy_and_seldom_refuses():
    web = Limited(flat(200), Workers(2), latency=(0.5, 1.5))
    assert len(web.crawl(titles_spider(A)).items) == 200
    assert web.hits[-1].end < 160
    assert len(web.refused) < len(web.hits) / 5


def test_the_crawl_speeds_up_when_the_limit_is_lifted():
    class Lifted(TokenBucket):
        def admit(self, now, in_flight):
            return super().admit(now, in_flight) if now < 40 else 0.0

    web = Limited(flat(400), Lifted(1))
    assert len(web.crawl(titles_spider(A)).items) == 400
    assert web.hits[-1].end < 140
    assert web.hits[-1].start - web.hits[-100].start < 2


@pytest.mark.parametrize("share", [0.1, 0.3])
def test_refusals_that_come_at_any_pace_do_not_slow_the_crawl_for_good(share):
    web = Limited(flat(400), Flaky(share))
    assert len(web.crawl(titles_spider(A, max_time=1800)).items) >= 398
    assert web.hits[-1].end < 200


@pytest.mark.parametrize("share", [0.1, 0.2, 0.3])
def test_stray_refusals_and_forbidden_pages_together_do_not_bring_the_crawl_to_a_halt(share):
    pages = flat(300) | {f"{A}/{n}": 403 for n in range(5, 100, 10)}
    web = Limited(pages, Flaky(share), latency=(0.02, 0.05))
    assert web.crawl(titles_spider(A, max_time=1800)).reason == "finished"


def test_a_limit_is_still_found_after_stray_refusals():
    class FlakyThenLimited(TokenBucket):
        flaky = Flaky(0.2)

        def admit(self, now, in_flight):
            return self.flaky.admit(now, in_flight) if len(web.hits) < 250 else super().admit(now, in_flight)

    web = Limited(flat(400), FlakyThenLimited(1))
    assert len(web.crawl(titles_spider(A)).items) == 400
    assert sum(hit in web.refused for hit in web.hits[-100:]) < 20


def test_stray_refusals_do_not_keep_a_forbidden_page_from_failing():
    web = Limited(flat(1200) | {f"{A}/5": 403}, Flaky(0.01), latency=(0.1, 0.2))
    assert len(web.crawl(titles_spider(A)).items) == 1199
    assert web.fetched.count(f"{A}/5") < 12


def test_a_long_download_does_not_hold_up_a_host_that_is_slowed():
    class Download(Limited):
        def _answer(self, hit):
            reply = super()._answer(hit)
            is_served = hit.url == f"{A}/20" and reply.status == 200
            return attrs.evolve(reply, latency=200) if is_served else reply

    web = Download(flat(50), TokenBucket(1))
    assert len(web.crawl(titles_spider(A, timeout=300)).items) == 50
    assert web.hits[-1].start < 100


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.parametrize("bad", [range(20, 35), range(45, 60), range(1, 60, 4)])
def test_pages_that_are_always_refused_fail_within_their_own_retries(refusal, bad):
    web = FakeWeb(flat(60) | {f"{A}/{n}": refusal for n in bad}, latency=0.1)
    result = web.crawl(titles_spider(A, max_time=3600))
    assert (len(result.items), len(result.failures)) == (45, 15)
    asked = Counter(web.fetched)
    assert {asked[f"{A}/{n}"] for n in bad} == {4}
    assert web.hits[-1].end < 30


def test_pages_that_always_say_to_come_back_later_fail_too():
    later = Reply(status=429, headers={"Retry-After": "10"})
    web = FakeWeb(flat(20) | {f"{A}/{n}": later for n in range(15, 20)}, latency=0.1)
    result = web.crawl(titles_spider(A, max_time=3600))
    assert (len(result.items), len(result.failures)) == (15, 5)
    assert len(web.hits) < 70


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_callbacks_own_fetches_get_through_a_limit(refusal):
    class Fetching(trawl.Spider):
        start_urls = [f"{A}/{n}" for n in range(1, 16)]

        async def parse(self, response):
            stock = await self.fetch(response.url + "/stock")
            yield {"title": stock.css("title::text").get()}

    pages = flat(16) | {f"{A}/{n}/stock": page(n) for n in range(1, 16)}
    assert len(Limited(pages, TokenBucket(0.5), refusal=refusal).crawl(Fetching()).items) == 15


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_robots_txt_that_a_limiter_refuses_is_still_obeyed(refusal):
    limiter = TokenBucket(1)
    limiter.admit(0, 0)  # Another request has just been served.
    web = Limited(flat(5) | {f"{A}/robots.txt": "User-agent: *\nDisallow: /2"}, limiter, refusal=refusal)
    assert titles(web.crawl(titles_spider(A))) == ["0", "1", "3", "4"]


class Member(Titles):
    start_urls = [A]

    async def login(self, session):
        form = (await session.fetch(f"{A}/login")).form()
        await session.fetch(form.submit({"password": "secret"}))


LOGIN_FORM = {f"{A}/login": "<form method=post action=/in><input type=password name=password></form>"}


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.parametrize("rate", [2, 0.2])
def test_a_login_gets_through_a_limit(refusal, rate):
    web = Limited(flat(3) | LOGIN_FORM | {f"{A}/in": "welcome"}, TokenBucket(rate), refusal=refusal)
    assert titles(web.crawl(Member())) == ["0", "1", "2"]


def test_a_password_that_is_refused_with_403_is_sent_only_three_times():
    web = FakeWeb(LOGIN_FORM | {f"{A}/in": 403})
    assert web.crawl(Member()).reason == "login"
    assert web.fetched.count(f"{A}/in") == 3
