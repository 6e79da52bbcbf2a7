"""Nights of a generated shop. Whatever goes wrong, what users keep is the shop of the last good night."""

import contextlib
import itertools
import json
import multiprocessing
import os
import re
import sqlite3
import sys
import tempfile
from pathlib import Path

import pytest
import trio
from hypothesis import given, settings
from hypothesis import strategies as st

import trawl
from trawl.testing import FakeWeb, Reply, run

A = "https://shop.example"
PER_LISTING = 10
KILLED = 9
LOGIN_FORM = "<title>Log in</title><form method=post><input type=password name=p></form>"
CHALLENGE = Reply("<title>Just a moment...</title><script>window._cf_chl_opt = {}</script>")

# Each of these takes the place of every page, from some request of the night on.
STAND_INS = {
    "outage": 503,
    "ban": 403,
    "challenge": CHALLENGE,
}
# These do so all night.
ALL_NIGHT = {"404": 404, "maintenance": "<title>Back soon</title><h1>Back soon</h1>", "login": LOGIN_FORM}
# These change each product's page, and so break the spider. A site crawl does not mind them.
REDESIGNS = {
    "no item": lambda html: html.replace("class=tea", "class=product"),
    "no price": lambda html: html.replace("b>", "i>"),
    "raises": lambda html: html.replace("h1>", "h2>"),
}

FAULTS = st.one_of(
    st.just((None, 0)),
    st.tuples(st.sampled_from([*STAND_INS, "one page"]), st.integers(0, 45)),
    st.tuples(st.sampled_from([*ALL_NIGHT, *REDESIGNS]), st.just(0)),
)
NIGHTS = st.fixed_dictionaries(
    {
        "repriced": st.sets(st.integers(0, 29), max_size=4),
        "withdrawn": st.sets(st.integers(0, 29), max_size=6),
        "fault": FAULTS,
        "kill": st.none() | st.integers(1, 250),
        "trial": st.booleans(),
    }
)


class Shop:
    """Forty teas, of which each night lacks a few."""

    def __init__(self):
        self.prices = {f"tea-{number}": 100 for number in range(40)}
        self.stock = dict(self.prices)

    def change(self, night):
        for number in night["repriced"]:
            self.prices[f"tea-{number}"] += 1
        gone = {f"tea-{number}" for number in night["withdrawn"]}
        self.stock = {name: price for name, price in self.prices.items() if name not in gone}

    def web(self, fault=None, moment=0):
        self.faults_served = 0
        names = list(self.stock)
        pages = {}
        for number, start in enumerate(range(0, len(names), PER_LISTING), 1):
            links = "".join(
                f"<a class=item href=/teas/{name}>{name}</a> " for name in names[start:][:PER_LISTING]
            )
            onward = f"<a class=next href=/page/{number + 1}>Next</a>" * (start + PER_LISTING < len(names))
            pages["/" if number == 1 else f"/page/{number}"] = f"<title>Page {number}</title>{links}{onward}"
        for name, price in self.stock.items():
            tea = f"<main class=tea><h1>{name}</h1><p>It costs <b>{price}</b> cents.</p></main>"
            pages[f"/teas/{name}"] = f"<title>{name}</title>{tea}"
        requests = itertools.count()

        def answer(hit):
            path, is_late = hit.url.removeprefix(A), next(requests) >= moment
            name = path.removeprefix("/teas/")
            if fault in ALL_NIGHT or (fault in STAND_INS and is_late):
                self.faults_served += 1
                return (ALL_NIGHT | STAND_INS)[fault]
            if fault == "one page" and name == names[moment % len(names)]:
                self.faults_served += 1
                return 500
            if name in self.stock:
                return REDESIGNS.get(fault, str)(pages[path])
            return pages[path]

        return FakeWeb({A + path: answer for path in pages})


class Teas(trawl.Spider):
    start_urls = A

    def parse(self, response):
        yield response.follow_all("a.item", self.tea)
        yield response.follow_all("a.next")

    def tea(self, response):
        for tea in response.css(".tea"):
            yield {"name": tea.css("h1::text").get().strip(), "price": tea.css("b::text").get()}


class Table(Teas):
    def on_commit(self, items):
        with table() as db:
            db.executemany("INSERT OR REPLACE INTO teas VALUES (:name, :price)", items)

    def on_removed(self, keys):
        with table() as db:
            db.executemany("DELETE FROM teas WHERE name = :name", keys)


@contextlib.contextmanager
def table():
    with contextlib.closing(sqlite3.connect("shop.db")) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        db.execute("CREATE TABLE IF NOT EXISTS teas (name TEXT PRIMARY KEY, price INTEGER)")
        yield db


def in_file():
    items = [json.loads(line) for line in Path("teas.jsonl").read_text().splitlines()]
    assert len({item["name"] for item in items}) == len(items)
    return {item["name"]: int(item["price"]) for item in items}


def in_table():
    with table() as db:
        return dict(db.execute("SELECT * FROM teas"))


def in_folder():
    return {
        path.stem: int(re.search(r"costs \W*(\d+)", path.read_text())[1])
        for path in Path("text").rglob("tea-*.md")
    }


def job(kind, web, place, *, trial=False):
    """A trial has the job's own state and hooks, and writes no file."""
    impatient = {"max_retries": 0, "max_blocked_retries": 0, "patience": 0} if "store" in place else {}
    config = trawl.CrawlConfig(dev_cache=trial, item_key=None if kind is in_folder else "name", **impatient)
    if kind is in_folder:
        folder = None if trial else "text"
        return trawl.CrawlSource(
            A, config=config, session_manager=web.sessions(), markdown=folder, changes=True, **place
        )
    if kind is in_table:
        return trawl.CrawlerEngine(Table(config=config), web.sessions(), changes=True, **place)
    return trawl.CrawlerEngine(
        Teas(config=config), web.sessions(), output=None if trial else "teas.jsonl", **place
    )


def kill_at(step, crawl):
    """Run a crawl in another process, which dies just before its nth statement or change to a file."""
    steps = itertools.count(1)

    def watch(frame, event, function):
        if event == "c_call" and function.__name__ in ("execute", "executemany", "replace", "unlink"):
            is_text = isinstance(getattr(function, "__self__", None), str | bytes)
            if not is_text and next(steps) == step:
                os._exit(KILLED)

    def doomed():
        sys.setprofile(watch)
        run(crawl)

    child = multiprocessing.get_context("fork").Process(target=doomed)
    child.start()
    child.join()
    assert child.exitcode in (0, KILLED)


def live_through(nights, kind, place, runner):
    shop = Shop()
    assert not runner(job(kind, shop.web(), place).crawl).unmet
    for night in nights:
        before, (fault, moment) = kind(), night["fault"]
        if night["trial"]:
            runner(job(kind, shop.web(), place, trial=True).crawl)
        shop.change(night)
        # A night on which the site fails only after the kill has pages that the model has not seen served.
        is_killed = night["kill"] is not None and runner is run
        if is_killed:
            kill_at(
                night["kill"], job(kind, shop.web(fault, 0 if fault in STAND_INS else moment), place).crawl
            )
            moment = 0 if fault in STAND_INS else moment
        result = runner(job(kind, shop.web(fault, moment), place).crawl)

        is_sound = fault is None or (fault in REDESIGNS and kind is in_folder)
        if is_sound or not (shop.faults_served or is_killed or fault in REDESIGNS):
            assert result.unmet == []
            assert kind() == shop.stock
        elif result.unmet:
            assert kind() == before
        else:
            assert fault == "one page" or fault in STAND_INS
            check_tolerated_loss(shop, before, kind(), keeps_unread=kind is not in_file)


def check_tolerated_loss(shop, before, now, *, keeps_unread):
    """A page or two were lost. Nothing is wrong or removed for that, and a removal may have to wait."""
    stale = [name for name, price in shop.stock.items() if now.get(name) != price]
    assert len(stale) <= 2
    for name in stale:
        assert now.get(name) == (before.get(name) if keeps_unread else None)
    assert all(before.get(name) == price for name, price in now.items() if name not in shop.stock)


KINDS = pytest.mark.parametrize("kind", [in_file, in_table, in_folder])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the kills need fork")
@KINDS
@settings(max_examples=settings().max_examples // 4)
@given(nights=st.lists(NIGHTS, min_size=3, max_size=8))
def test_what_users_keep_is_the_shop_of_the_last_good_night(kind, nights):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        live_through(nights, kind, {"crawl_dir": "state"}, run)


@KINDS
def test_the_same_holds_with_a_store(kind, postgres):
    faults = [(None, 0), ("404", 0), ("ban", 20), ("no price", 0), ("one page", 3), ("login", 0), (None, 0)]
    nights = [
        {"repriced": {n, n + 1}, "withdrawn": {n + 2}, "fault": fault, "kill": None, "trial": n % 3 == 1}
        for n, fault in enumerate(faults)
    ]
    live_through(nights, kind, {"store": postgres.url}, trio.run)
