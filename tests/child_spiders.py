"""Spiders for the tests of child processes. A child imports this module, so it stays light."""

import ctypes
import dataclasses
import datetime
import logging
import os
import re
import signal
import sys
import time

import trio

import trawl


@dataclasses.dataclass
class Sighting:
    url: str
    day: datetime.date
    pid: int


class Pids(trawl.Spider):
    """Each page's path, and the process that ran its callback."""

    def parse(self, response):
        yield {"path": path_of(response.url), "pid": os.getpid()}
        yield response.follow_all()


class Hooked(trawl.Spider):
    def on_start(self, resuming):
        self.from_on_start = "set in on_start"

    def start_requests(self):
        self.from_start_requests = "set in start_requests"
        yield self.site

    def parse(self, response):
        logging.getLogger("shop").warning("Parsing %s", path_of(response.url))
        logging.getLogger("shop").debug("Too quiet to be heard")
        print("A print from a callback")
        yield Sighting(response.url, datetime.date(2024, 2, 29), None)
        # A class that is made here can be written as JSON, but cannot be pickled.
        local = dataclasses.make_dataclass("Local", ["seen", "pid"])
        yield local([self.argument, self.from_on_start, self.from_start_requests], None)

    def on_scraped_item(self, item):
        item.pid = os.getpid()
        return item


class Tokens(trawl.Spider):
    async def login(self, session):
        self.token = (await session.fetch(f"{self.site}/login")).text

    def is_logged_out(self, response):
        return response.text == "logged out"

    def parse(self, response):
        yield {"path": path_of(response.url), "token": self.token}
        yield response.follow_all()


class Hazards(trawl.Spider):
    """The path of a page says how its callback goes wrong."""

    def parse(self, response):
        yield response.follow_all(callback=self.page)

    async def page(self, response):
        path = path_of(response.url)
        yield {"path": path}
        match path:
            case "/segfault":
                ctypes.string_at(0)
            case "/exit":
                os._exit(3)
            case "/sys-exit":
                sys.exit(0)
            case "/kill":
                os.kill(os.getpid(), signal.SIGKILL)
            case "/thread":
                await trio.to_thread.run_sync(ctypes.string_at, 0)
            case "/regex":
                endless_regex()
            case "/regex-in-thread":
                await trio.to_thread.run_sync(endless_regex)
            case "/many-steps":
                while True:
                    time.sleep(0.01)
                    await trio.lowlevel.checkpoint()
            case "/waits":
                await trio.sleep(0.8)

    def on_error(self, failure):
        if failure.url.endswith("/crashes-on-error"):
            os._exit(4)
        logging.getLogger("shop").warning("on_error: %s %s", path_of(failure.url), failure.cause)


class Fetches(trawl.Spider):
    def parse(self, response):
        yield response.follow_all(callback=self.product)

    async def product(self, response):
        try:
            price = (await self.fetch(f"{response.url}/price")).text
        except trawl.FetchError as error:
            price = error.cause
        yield {"path": path_of(response.url), "price": price}


class RefusesToLoad:
    def __reduce__(self):
        return int, ("not a number",)


class PidHook:
    def post_extract(self, value):
        return {"value": value, "pid": os.getpid()}


def endless_regex():
    re.match(r"(a+)+$", "a" * 80 + "b")


def path_of(url):
    return "/" + url.split("/", 3)[3]
