"""Looking up names, and choosing among their addresses. The resolvers here give only loopback addresses."""

import socket
import threading

import pytest
import trio
import trio.testing
from network import all_at_once, client, fetch_once

import trawl
from trawl._http.transport.streams import SocketStream


def answers(*addresses):
    return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, 80)) for address in addresses]


class SystemResolver:
    """Stands in for `socket.getaddrinfo`. Names that start with "slow" block until `release` is set."""

    def __init__(self):
        self.real, self.asked, self.release = socket.getaddrinfo, [], threading.Event()
        self.addresses = ["127.0.0.1"]

    def __call__(self, host, port, family=0, type=0, proto=0, flags=0):
        if flags & socket.AI_NUMERICHOST:
            return self.real(host, port, family, type, proto, flags)
        self.asked.append(host.decode())
        if host.startswith(b"slow"):
            self.release.wait(60)
        return answers(*self.addresses)


@pytest.fixture(autouse=True)
def resolver(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", made := SystemResolver())
    yield made
    made.release.set()


@pytest.mark.parametrize("http2", [False, True])
async def test_slow_names_do_not_hold_up_a_live_host(serve, http2):
    server = serve({"/": "tea"})
    async with client(trawl.Session(http2=http2)) as fetch:
        with trio.move_on_after(0.1):
            await all_at_once(fetch, [f"http://slow{n}.test:{server.port}/" for n in range(60)])
        assert trio.to_thread.current_default_thread_limiter().borrowed_tokens == 0
        assert (await fetch(f"http://live.test:{server.port}/")).body == b"tea"


async def test_fetches_share_one_look_up_even_after_the_first_gives_up(serve, resolver):
    urls = [f"http://slow.test:{serve({'/': 'tea'}).port}/"] * 8
    async with client() as fetch:
        with trio.move_on_after(0.05):
            await all_at_once(fetch, urls)
        trio.lowlevel.current_trio_token().run_sync_soon(resolver.release.set)
        assert [response.body for response in await all_at_once(fetch, urls)] == [b"tea"] * 8
    assert resolver.asked == ["slow.test"]


async def test_a_custom_resolver_is_asked_again_if_the_fetch_that_asked_it_is_cancelled(
    serve, resolver, nursery
):
    class HangsOnce(trio.abc.HostnameResolver):
        asked = 0

        async def getaddrinfo(self, *_):
            self.asked += 1
            if self.asked == 1:
                await trio.sleep_forever()
            return answers("127.0.0.1")

        async def getnameinfo(self, *_):
            raise NotImplementedError

    async def give_up():
        with trio.move_on_after(0.05):
            await fetch(url)

    trio.socket.set_custom_hostname_resolver(custom := HangsOnce())
    url = f"http://shop.test:{serve({'/': 'tea'}).port}/"
    async with client() as fetch:
        nursery.start_soon(give_up)
        await trio.testing.wait_all_tasks_blocked()
        assert [response.body for response in await all_at_once(fetch, [url] * 4)] == [b"tea"] * 4
    assert custom.asked == 2
    assert resolver.asked == []


async def test_names_under_localhost_are_loopback_whatever_dns_says(serve, resolver):
    assert (await fetch_once(f"http://app.localhost:{serve({'/': 'tea'}).port}/")).body == b"tea"
    assert resolver.asked == []


async def test_address_families_are_tried_in_turn(resolver, monkeypatch):
    async def refuse(address, port):
        tried.append(address)
        raise ConnectionRefusedError

    tried = []
    monkeypatch.setattr(SocketStream, "connect", refuse)
    resolver.addresses = ["::ffff:7f00:1", "::ffff:7f00:2", "::1", "127.0.0.1", "127.0.0.2"]
    await fetch_once("http://shop.test/")
    assert tried == ["::ffff:7f00:1", "127.0.0.1", "::ffff:7f00:2", "127.0.0.2", "::1"]
