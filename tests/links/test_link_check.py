import contextlib
import json
import os
import re
import socket
import subprocess

import pytest
from web import Answer, cli, command, page, redirect, text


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


def css(body):
    return Answer(body, content_type="text/css")


# Each plants one fault, at the URL that is its key.
FAULTS_IN_HEAD = {
    "canonical": ("canonical", "<link rel=Canonical href={}>"),
    "hreflang": ("hreflang", "<link rel=alternate hreflang=de href={}>"),
    "feed": ("link", "<link rel=alternate type=application/rss+xml href={}>"),
    "next": ("link", "<link rel=next href={}>"),
    "preload": ("preload", "<link rel=preload as=fetch href={}>"),
    "preloaded-font": ("font", "<link rel=preload as=font href={}>"),
    "imagesrcset": ("image", "<link rel=preload as=image imagesrcset='/ok.png 1x, {} 2x'>"),
    "module": ("script", "<link rel=modulepreload href={}>"),
    "icon": ("image", "<link rel='shortcut icon' href={}>"),
    "touch-icon": ("image", "<link rel=apple-touch-icon href={}>"),
    "manifest": ("manifest", "<link rel=manifest href={}>"),
    "og-image": ("image", "<meta property=og:image content={}>"),
    "twitter-image": ("image", "<meta name=twitter:image content={}>"),
    "sheet": ("stylesheet", "<link rel=stylesheet href={}>"),
    "script": ("script", "<script src={}></script>"),
    "style-import": ("stylesheet", "<style>@import '{}';</style>"),
    "style-url": ("image", "<style>p {{ background: url({}) }}</style>"),
}
FAULTS_IN_BODY = {
    "a": ("link", "<a href={}>a</a>"),
    "area": ("link", "<map><area href={}></map>"),
    "iframe": ("link", "<iframe src={}></iframe>"),
    "img": ("image", "<img src={}>"),
    "srcset": ("image", "<img src=/ok.png srcset='{} 2x'>"),
    "picture": ("image", "<picture><source srcset='/ok.png 400w, {} 800w'></picture>"),
    "noscript": ("image", "<noscript><img src={}></noscript>"),
    "button": ("image", "<input type=image src={}>"),
    "sprite": ("image", "<svg><use href='{}#star'/></svg>"),
    "style-attribute": ("image", "<p style='background: url(&quot;{}&quot;)'>"),
    "background": ("image", "<table background={}></table>"),
    "poster": ("image", "<video poster={}></video>"),
    "video": ("media", "<video><source src={}></video>"),
    "track": ("media", "<video><track src={}></video>"),
    "object": ("media", "<object data={}></object>"),
}
FAULTS_IN_CSS = {
    "css-import": ("stylesheet", "@import url({}) print;"),
    "css-url": ("image", "a {{ background: URL( '{}' ) }}"),
    "css-font": ("font", "@font-face {{ src: local('A'), url({}) format('woff2') }}"),
    "css-image-set": ("image", "a {{ background: image-set('{}' 1x type('image/avif')) }}"),
}


def planted(faults):
    return "".join(markup.format(f"/no/{name}") for name, (_, markup) in faults.items())


@pytest.mark.parametrize("limit", [(), ("--depth", "0")])
def test_a_fault_of_every_kind_of_reference_is_found(serve, limit):
    head = planted(FAULTS_IN_HEAD) + "<link rel=stylesheet href=/static/a.css>"
    server = serve(
        {
            "/docs/": page("home", head=head, tail=planted(FAULTS_IN_BODY)),
            "/ok.png": Answer(b"png", content_type="image/png"),
            "/static/a.css": css("@import 'parts/b.css';"),
            "/static/parts/b.css": css("@import '../a.css';" + planted(FAULTS_IN_CSS)),
        }
    )
    _, found = check(f"{server.url}/docs/", *limit)
    faults = FAULTS_IN_HEAD | FAULTS_IN_BODY | FAULTS_IN_CSS
    assert {url: item["kind"] for url, item in found.items()} == {
        f"{server.url}/no/{name}": kind for name, (kind, _) in faults.items()
    }
    assert found[f"{server.url}/no/css-url"]["referrers"] == [f"{server.url}/static/parts/b.css"]


def test_what_no_browser_requests_is_not_requested(serve):
    head = (
        "<link rel=preconnect href=/no><link rel=dns-prefetch href=/no><link rel=pingback href=/no>"
        "<link rel=stylesheet href=/a.css><style type=text/less>a { b: url(/no) }</style>"
    )
    tail = "<template><img src=/no></template><form action=/no></form><p style='fill: url(#shade)'>"
    sheet = (
        "@namespace url(/no); /* url(/no) */ a { content: 'url(/no)'; b: url(); c: url(data:,x) }"
        "a { b: url(n o) } @supports (background: url(/no)) { a { b: my-url(/no) } }"
    )
    protected = "/cdn-cgi/l/email-protection#0a6b4a68"
    server = serve({"/": page("home", protected, head=head, tail=tail), "/a.css": css(sheet)})
    assert check(server.url) == (0, {})
    assert server.fetched == ["/", "/a.css"]


def test_a_style_sheet_is_decoded_as_a_browser_decodes_it(serve):
    sheet = '@charset "iso-8859-1"; a { b: url(é.png); c: u\\72l(a\\ \\28 1\\).png); d: url("x\\\ny") }'
    server = serve({"/": "<link rel=stylesheet href=/a.css>", "/a.css": css(sheet.encode("latin-1"))})
    assert list(check(server.url)[1]) == [
        f"{server.url}/{name}" for name in ("%C3%A9.png", "a%20(1).png", "xy")
    ]


def test_the_style_sheets_of_other_hosts_are_checked_but_not_read(serve):
    other = serve({"/a.css": css("a { b: url(no.png) }")}, "127.0.0.2")
    server = serve({"/": f"<link rel=stylesheet href={other.url}/a.css>"})
    assert check(server.url, "--external") == (0, {})
    assert other.fetched == ["/a.css"]


def test_an_answer_that_says_nothing_of_the_link_is_reported_as_not_checked(serve):
    routes = {
        "/busy": text("", 429),
        "/later": Answer(status=503, headers=["Retry-After: 0"]),
        "/challenge": Answer(status=403, headers=["cf-mitigated: challenge"]),
        "/profile": text("", 999),
        "/app": "<div id=root></div><noscript>Enable scripts.</noscript><script src=/app.js></script>",
        "/private": redirect("/login"),
        "/closed": page("closed"),
    }
    other = serve(
        {
            **routes,
            "/login": "<input type=password>",
            "/robots.txt": text("User-agent: *\nDisallow: /closed"),
        },
        "127.0.0.2",
    )
    server = serve({"/": page("home", *(f"{other.url}{path}#part" for path in routes))})
    done = cli("links", server.url, "--external", "--max-retries", "0", "--max-blocked-retries", "0")
    assert done.stdout == ""
    assert done.returncode == 0
    assert re.findall(r"(\d) links? w\w+ not checked, because .*; first http://[^/]*(.*)", done.stderr) == [
        ("1", "/closed"),
        ("1", "/app#part"),
        ("1", "/private#part"),
        ("2", "/challenge"),
        ("1", "/later"),
        ("1", "/busy"),
    ]


def test_the_summary_counts_the_links_that_were_never_requested(serve):
    other = serve({}, "127.0.0.2")
    server = serve({"/": page("home", other.url, "/a", "/b", "/c"), "*": page("leaf")})
    summary = cli("links", server.url, "--max-pages", "2").stderr
    assert "1 link was not checked, because other hosts need --external" in summary
    assert "2 links were not checked, because of a limit or a filter" in summary


def test_a_host_that_is_gone_is_a_broken_link(serve):
    with socket.socket() as unused:
        unused.bind(("127.0.0.2", 0))
        gone = f"http://127.0.0.2:{unused.getsockname()[1]}/"
        assert list(check(serve({"/": page("home", gone)}).url, "--external")[1]) == [gone]


def test_an_anchor_is_reported_only_if_a_visitor_would_miss_it(serve):
    fine = ["/repo#setup", "/repo#Setup", "/repo#tab=2", "/repo#0", "/o/r/blob/main/a.py#L3-L9", "/wall#part"]
    missing = ["/o/r/blob/main/a.py#gone", "/repo#L3", "/repo#gone"]
    readme = page("repo", tail="Text<a id=user-content-setup></a><script src=/app.js></script>")
    routes = {"/wall": Answer("<p>Go away", 403), "/write": redirect("mailto:a@b.example"), "*": readme}
    server = serve({"/": page("home", *fine, *missing, "/write"), **routes})
    _, found = check(server.url, "--allowed-response-codes", "200,403")
    assert list(found) == [server.url + link for link in missing]


def on_terminal(*arguments):
    """What `trawl links` shows when its standard output is a terminal."""
    screen, terminal = pytest.importorskip("pty").openpty()
    shown = b""
    with subprocess.Popen(command("links", *arguments, "--quiet"), stdout=terminal):
        os.close(terminal)
        with contextlib.suppress(OSError):  # Linux ends a terminal's output with an error.
            while piece := os.read(screen, 65536):
                shown += piece
    os.close(screen)
    return shown.decode().replace("\r\n", "\n")


def test_a_terminal_gets_a_report_by_page_with_a_templates_faults_listed_once(serve):
    leaves = [f"/leaf/{letter}" for letter in "abcdefghijk"]
    routes = {
        "/": page("home", "/a", "/moved", *leaves),
        "/a": page("a", "/moved", "/#%1B[2J", tail="<img src=/no.png>"),
        "/moved": redirect("/gone"),
    }
    server = serve(routes | dict.fromkeys(leaves, page("leaf", "/imprint")))
    assert on_terminal(server.url).replace(server.url, "SITE").splitlines() == [
        "",
        "SITE/",
        "  link  SITE/moved",
        "        It redirects to SITE/gone. The server answered HTTP 404 Not Found.",
        "",
        "SITE/a",
        "  anchor  SITE/#%1B[2J",
        "          The page has no anchor '\\x1b[2J'.",
        "  link    SITE/moved",
        "          It redirects to SITE/gone. The server answered HTTP 404 Not Found.",
        "  image   SITE/no.png",
        "          The server answered HTTP 404 Not Found.",
        "",
        "SITE/leaf/a and 10 other pages",
        "  link  SITE/imprint",
        "        The server answered HTTP 404 Not Found.",
        "",
        "4 broken links on 13 pages.",
    ]


def test_an_output_file_gets_json_lines_even_from_a_terminal(serve):
    server = serve({"/": page("home", "/gone")})
    assert on_terminal(server.url, "-o", "broken.jsonl") == ""
    with open("broken.jsonl") as file:
        assert [json.loads(line)["url"] for line in file] == [f"{server.url}/gone"]


def refresh(target):
    return f"<meta http-equiv=refresh content='0; url={target}'>"


@pytest.mark.parametrize(("start", "flags"), [(redirect, ()), (refresh, ("--external",))])
def test_a_start_url_that_moves_within_its_site_takes_in_the_targets_folder(serve, start, flags):
    routes = {"/en/home": page("home", "a", "/de/"), "/en/a": page("a", "gone"), "/de/": page("de", "weg")}
    moved = serve(routes)
    assert list(check(serve({"/": start(f"{moved.url}/en/home")}).url, *flags)[1]) == [f"{moved.url}/en/gone"]


def test_an_anchor_is_looked_for_on_the_page_that_a_refresh_leads_to(serve):
    routes = {"/": page("home", "/old#kept", "/old#lost"), "/old": refresh("/new"), "/new": "<p id=kept>"}
    server = serve(routes)
    assert list(check(server.url)[1]) == [f"{server.url}/old#lost"]


def test_a_link_with_www_that_leads_back_to_the_site_is_followed(serve):
    routes = {
        "http://a.example/": page("home", "http://www.a.example/a"),
        "http://www.a.example/a": redirect("http://a.example/a"),
        "http://a.example/a": page("a", "/gone"),
    }
    assert list(check("http://a.example/", "--proxy", serve(routes).url)[1]) == ["http://a.example/gone"]


def test_links_that_differ_in_tracking_parameters_are_requested_once_and_each_reported(serve):
    links = ["/gone?utm_source=a", "/gone?utm_source=b"]
    server = serve({"/": page("home", *links)})
    assert list(check(server.url)[1]) == [server.url + link for link in links]
    assert server.fetched == ["/", "/gone"]


def test_the_summary_names_the_rules_that_kept_links_from_being_checked_or_read(serve):
    server = serve({"/docs/": page("home", "/logout", "/edit/1", "/blog"), "/blog": page("blog")})
    done = cli("links", f"{server.url}/docs/", "--header", "Cookie: id=1", "--deny", "/edit/")
    assert server.fetched == ["/docs/", "/blog"]
    assert f"because of --deny; first {server.url}/edit/1" in done.stderr
    assert f"because that would end the login; first {server.url}/logout" in done.stderr
    assert f"such as {server.url}/blog. To read the whole host, pass --scope host." in done.stderr


def test_a_catch_all_page_does_not_keep_the_check_going(serve):
    server = serve({"*": page("the same everywhere", "a/", "b/")})
    assert check(server.url) == (0, {})
    assert len(server.fetched) < 60
