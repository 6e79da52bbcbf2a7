import json

import pytest
from web import Answer, cli, page, redirect, text


def check(*arguments):
    found = cli("links", *arguments, "--max-retries", "0", "--max-blocked-retries", "0")
    return found.returncode, {item.pop("url"): item for item in map(json.loads, found.stdout.splitlines())}


def test_every_kind_of_fault_is_found_with_every_page_that_holds_it(serve):
    faults = ["/404", "/403", "/500", "/moved", "/loop", "/docs/b#gone", "http://[bad]/"]
    fine = [
        "b#there",
        "b#old",
        "b#caf%C3%A9",
        "#top",
        "b#:~:text=x",
        "/renamed#there",
        "/file.pdf#page=2",
        "mailto:a@b",
    ]
    assets = "<img src=/no.png srcset='/ok,1.png 1x, /no2.png 2x'><script src=/no.js></script>"
    server = serve(
        {
            "/docs/": page("home", "b", "/outside", *faults, *fine, tail=assets),
            "/docs/b": page("b", "/404#x", "#gone", tail="<p id=there><a name=old></a><p id=café>"),
            "/outside": page("its links are not checked", "/unchecked"),
            "/ok,1.png": Answer(b"png", content_type="image/png"),
            "/file.pdf": Answer(b"%PDF-", content_type="application/pdf"),
            "/403": text("", 403),
            "/500": text("", 500),
            "/moved": redirect("/moved2"),
            "/moved2": redirect("/404"),
            "/loop": redirect("/loop"),
            "/renamed": redirect("/docs/b"),
        }
    )
    status, found = check(f"{server.url}/docs/")
    short = {
        url.removeprefix(server.url): (item["kind"], item["status"] or item["cause"], len(item["referrers"]))
        for url, item in found.items()
    }
    assert short == {
        "/404": ("link", 404, 2),
        "/403": ("link", 403, 1),
        "/500": ("link", 500, 1),
        "/moved": ("link", 404, 1),
        "/loop": ("link", 302, 1),
        "/docs/b#gone": ("anchor", "anchor", 2),
        "http://[bad]/": ("link", "url", 1),
        "/no.png": ("image", 404, 1),
        "/no2.png": ("image", 404, 1),
        "/no.js": ("script", 404, 1),
    }
    assert status == 1
    assert found[f"{server.url}/moved"]["redirects"] == [f"{server.url}/moved2", f"{server.url}/404"]


def test_other_hosts_are_checked_only_when_asked_and_never_crawled(serve):
    other = serve(
        {"/ok": page("ok", "/further"), "/robots.txt": text("User-agent: *\nDisallow: /no")}, "127.0.0.2"
    )
    links = [f"{other.url}/{path}" for path in ("ok", "gone", "no")]
    server = serve({"/": page("home", *links, "/away"), "/away": redirect(links[1])})
    assert check(server.url) == (0, {})
    assert other.hits == []
    status, found = check(server.url, "--external")
    assert status == 1
    assert sorted(found) == [f"{server.url}/away", links[1]]
    assert set(other.fetched) == {"/ok", "/gone"}


def test_the_check_follows_a_start_url_that_redirects(serve):
    other = serve({"/en/": page("home", "a"), "/en/a": page("a", "gone")}, "127.0.0.2")
    assert list(check(serve({"/": redirect(f"{other.url}/en/")}).url)[1]) == [f"{other.url}/en/gone"]


@pytest.mark.parametrize("limit", [("--depth", "1"), ("--require-path-contains", "/docs/")])
def test_limits_say_which_pages_are_read_and_all_their_references_are_checked(serve, limit):
    server = serve(
        {
            "/": page("home", "/docs/a"),
            "/docs/a": page("a", "/other", "/other#gone", tail="<img src=/img/no.png>"),
            "/other": page("other", "/unchecked"),
        }
    )
    assert list(check(server.url, *limit)[1]) == [f"{server.url}/img/no.png", f"{server.url}/other#gone"]


def test_a_redirects_own_fragment_replaces_the_links(serve):
    routes = {"/": page("home", "/r#old", "/s#old"), "/a": page("a", tail="<p id=new>")}
    server = serve({**routes, "/r": redirect("/a#new"), "/s": redirect("/a")})
    assert list(check(server.url)[1]) == [f"{server.url}/s#old"]


def test_a_srcset_is_split_as_a_browser_splits_it(serve):
    server = serve({"/": page("home", tail=f"<img srcset='a,, b,1 2x,c {',' * 100_000}'>")})
    assert list(check(server.url, "--depth", "0")[1]) == [
        f"{server.url}/{name}" for name in ("a", "b,1", "c")
    ]
