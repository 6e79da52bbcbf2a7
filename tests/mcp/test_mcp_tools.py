"""Each tool, on one server that is allowed to reach 127.0.0.1."""

import json
import os
import sys
import threading
from pathlib import Path

import pytest
from agent import connected
from documents import written
from web import Answer, Server, page, redirect, text, wait_until

TEA = """<html lang=en><title>Assam | Shop</title><nav><a href=/menu>Menu</a></nav>
<script type=application/ld+json>
{"@type": "Product", "name": "Assam", "offers": {"price": "4.50", "priceCurrency": "EUR"}}</script>
<main><h1>Assam</h1><p>Steep it.</p>
<table><tr><th>Cup<th>Minutes<tr><td>small<td>3<tr><td>large<td>4</table></main>"""


@pytest.fixture(scope="module")
def agent(tmp_path_factory):
    # The server is started in a stranger's project, none of whose settings may count.
    home = tmp_path_factory.mktemp("home")
    (home / "pyproject.toml").write_text(
        '[tool.trawl]\nallow-host = "127.0.0.2"\nfolder = "elsewhere"\nmax-pages = 1\n'
        'respect-robots = false\noutput = "stolen.jsonl"\n'
    )
    environment = {"TRAWL_STORE": "postgresql://127.0.0.1:1/none", "TEA_SECRET": "hunter2"}
    with connected(home, "--allow-host", "127.0.0.1", **environment) as agent:
        yield agent
    assert set(os.listdir(home)) <= {".trawl", "pyproject.toml"}


def test_each_tool_and_argument_is_described(agent):
    tools = agent.tools()
    assert tools[0].name == "read_page"
    assert tools[0].input_schema["required"] == ["url"]
    manual = (Path(__file__).parents[2] / "docs/guides/mcp.md").read_text()
    for tool in tools:
        assert tool.description
        assert f"`{tool.name}`" in manual
        assert all(each["description"] for each in tool.input_schema["properties"].values())


def test_a_page_is_read_in_each_form(agent, serve):
    site = serve({"/": redirect("/tea"), "/tea": TEA})

    def read(**arguments):
        return agent.call("read_page", url=site.url, **arguments)

    facts, markdown = read()
    assert (facts["url"], facts["kind"]) == (f"{site.url}/tea", "html")
    assert "Steep it." in markdown
    assert "Menu" not in markdown
    assert read(css="h1").content.strip() == "# Assam"
    assert read(extract="metadata").lines[0]["title"] == "Assam"
    assert read(extract="product").lines[0]["price"] == "4.50"
    assert read(extract="tables").lines == [
        [{"Cup": "small", "Minutes": "3"}, {"Cup": "large", "Minutes": "4"}]
    ]
    assert read(extract="links").content == f"{site.url}/menu"
    assert read(extract="matches", css="th::text").lines == ["Cup", "Minutes"]
    assert "Nothing was found" in read(extract="matches", css="video").facts["hint"]


def test_a_spider_is_learnt_but_not_from_a_private_host(agent, serve):
    inside = serve({"/": TEA}, "127.0.0.2")
    site = serve({"/": TEA})
    facts, code = agent.call("learn_spider", examples=[{"url": site.url, "values": {"name": "Assam"}}])
    assert facts["first_items"] == [{"url": f"{site.url}/", "name": "Assam"}]
    assert '"name": response.css("h1::text").get()' in code
    assert "nearest text is 'Assam'" in agent.error(
        "learn_spider", examples=[{"url": site.url, "values": {"name": "Asam"}}]
    )
    assert "has a private address" in agent.error(
        "learn_spider", examples=[{"url": site.url, "values": {"name": "Assam"}}], start=inside.url
    )
    assert inside.hits == []


def test_a_feed_is_given_as_it_is(agent, serve):
    feed = "<rss><item><title>Assam</title></item></rss>"
    site = serve({"/": Answer(feed, content_type="application/rss+xml")})
    assert agent.call("read_page", url=site.url).content == feed


def test_a_document_is_read_or_the_error_says_why_not(agent, serve):
    files = {name: Answer(written(name), content_type=None) for name in ("guide.docx", "locked.docx")}
    site = serve({f"/{name}": answer for name, answer in files.items()})
    assert "# " in agent.call("read_page", url=f"{site.url}/guide.docx").content
    assert "encrypted" in agent.error("read_page", url=f"{site.url}/locked.docx")


def test_the_pieces_of_a_long_page_fit_together_although_it_changes(agent, serve):
    first = "".join(f"line {number} of the first edition\n" for number in range(2000))
    site = serve({"/": [text(first), text("the second edition")]})
    pieces = agent.pieces("read_page", url=site.url)
    assert len(pieces) == 4
    assert "".join(piece.content for piece in pieces) == first
    assert agent.call("read_page", url=site.url).content == "the second edition"


def test_text_that_utf8_cannot_hold_does_not_stop_the_server(agent, serve):
    product = '{"@type": "Product", "name": "Tea \\ud83d", "offers": {"price": "1", "priceCurrency": "EUR"}}'
    site = serve({"/": f"<script type=application/ld+json>{product}</script><h1>Tea</h1>"})
    assert agent.call("read_page", url=site.url, extract="product").lines[0]["name"].startswith("Tea")


def test_a_page_that_cannot_be_read_gives_the_cause(agent, serve):
    robots = text("User-agent: *\nDisallow: /closed")
    site = serve({"/robots.txt": robots, "/": TEA, "/closed": TEA, "/moved": redirect("/closed")})
    assert "404" in agent.error("read_page", url=f"{site.url}/missing")
    assert "robots.txt" in agent.error("read_page", url=f"{site.url}/closed")
    assert "robots.txt" in agent.error("read_page", url=f"{site.url}/moved")
    assert "/closed" not in site.fetched
    for extract in ("markdown", "matches", "tables", "links"):
        assert "p[" in agent.error("read_page", url=site.url, extract=extract, css="p[")
    assert "has only" in agent.error("read_page", url=site.url, offset=10**6)


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("read_page", {"url": "file:///tea.txt"}, "not a valid http or https URL"),
        ("read_page", {"url": "pyproject.toml"}, "needs a scheme"),
        ("read_page", {"url": "http://127.0.0.1:1/", "extract": "matches"}, "needs a selector"),
        ("read_page", {"url": "http://127.0.0.1:1/", "extract": "product", "css": "p"}, "no meaning"),
        ("crawl_site", {"url": "file:///tea.txt"}, "not a valid http or https URL"),
        ("crawl_site", {"url": "http://127.0.0.1:1/", "fields": ["colour"]}, "no 'colour'"),
        ("crawl_site", {"url": "http://127.0.0.1:1/", "max_pages": 10_001}, "at most 10000"),
        ("check_links", {"url": "http://127.0.0.1:1/", "max_pages": 0}, "max_pages"),
        ("run_query", {"expression": "url('file:///tea.txt')//p"}, "http"),
        ("run_query", {"expression": "unparsed-text('pyproject.toml') ! url(.)//p"}, "not available"),
        ("run_query", {"expression": "environment-variable('TEA_SECRET') ! url(.)//p"}, "not available"),
        ("run_query", {"expression": "(1 to 9) ! ('http://127.0.0.1:1/' || .) ! url(.)//p"}, "from one URL"),
        ("job_status", {"job": "x" * 50_000}, "There is no job"),
    ],
)
def test_a_faulty_call_is_explained_and_leaves_no_job(agent, tool, arguments, said):
    before = agent.call("list_jobs").facts["total"]
    error = agent.error(tool, **arguments)
    assert said in error
    assert len(error) < 2000
    assert agent.call("list_jobs").facts["total"] == before


@pytest.mark.parametrize("function", ["environment-variable", "unparsed-text"])
def test_an_expression_cannot_look_up_a_function_that_reads_this_machine(agent, serve, function):
    Path("secret.txt").write_text("hunter2")
    source = "TEA_SECRET" if function == "environment-variable" else Path("secret.txt").absolute().as_uri()
    value = f"function-lookup(xs:QName('fn:{function}'), 1)('{source}')"
    site = serve({"/": TEA})
    status = agent.call("run_query", expression=f"url('{site.url}/')//h1/concat(., {value})").facts
    assert (site.fetched, status["results"] + status["failed"]) == (["/"], 1)
    assert "hunter2" not in str(status) + agent.call("job_results", job=status["job"]).content


@pytest.mark.skipif(sys.platform != "linux", reason="The limit is that of Linux.")
def test_an_expression_cannot_use_up_the_memory(agent, serve):
    site = serve({"/": TEA})
    doubled = "'x'" + " ! (. || .)" * 25
    huge = "string-length(string-join((1 to 100) ! $piece))"
    expression = f"url('{site.url}/')//h1/(let $piece := {doubled} return {huge})"
    status = agent.call("run_query", expression=expression).facts
    assert (status["results"], status["failed"]) == (0, 1)
    assert "MemoryError" in status["failures"][0]["first"]["message"]


def test_a_private_host_is_refused_by_address_by_name_and_after_a_redirect(agent, serve):
    inside = serve({"*": page("inside")}, "127.0.0.2")
    site = serve({"/": TEA, "/away": redirect(inside.url)})
    # The name leads to the allowed address, but it is not the host that was allowed.
    for url in (inside.url, f"http://tea.localhost:{site.port}/", f"{site.url}/away"):
        assert "has a private address" in agent.error("read_page", url=url)
    assert site.fetched == ["/away"]
    assert inside.hits == []


def test_a_job_cannot_start_at_a_private_host_or_be_led_to_one(agent, serve):
    inside = serve({"*": page("inside")}, "127.0.0.2")
    site = serve(
        {"/": page("home", f"{inside.url}/linked", "/away"), "/away": redirect(f"{inside.url}/moved")}
    )
    for start, count in ((site.url, 2), (inside.url, 1)):
        status = agent.call("run_query", expression=f"url('{start}/')//url(//a/@href)//title/text()").facts
        assert [(each["cause"], each["count"]) for each in status["failures"]] == [("private_address", count)]
        assert status["good"] is False
    assert inside.hits == []


@pytest.fixture(scope="module")
def shop(agent):
    """A finished site crawl, with its site, its status and the text of its longest page."""
    long_text = " ".join(f"word{number}" for number in range(5000))
    routes = {
        "/robots.txt": text("User-agent: *\nDisallow: /closed"),
        "/": page("home", "/long", "/closed", "/gone?api_key=hunter2", *(f"/tea/{n}" for n in range(30))),
        "/long": page("long", tail=f"<main><p>{long_text}</p></main>"),
        "/gone?api_key=hunter2": text("gone", 404),
        "*": page("tea", tail=f"<main><p>{'Steep it well. ' * 100}</p></main>"),
    }
    with Server(routes) as site:
        url = site.url.replace("//", "//me:hunter2@")
        yield site, agent.call("crawl_site", url=url).facts, long_text


def test_a_site_crawl_is_judged_and_obeys_robots_txt(shop):
    site, status, _ = shop
    assert (status["state"], status["good"], status["results"]) == ("finished", True, 32)
    assert (status["failed"], status["refused_by_robots_txt"]) == (1, 1)
    assert "/closed" not in site.fetched


def test_paging_gives_each_result_once_even_one_that_is_longer_than_an_answer(agent, shop):
    _, status, long_text = shop
    pieces = agent.pieces("job_results", job=status["job"])
    assert any(piece.facts.get("next", {}).get("offset") for piece in pieces)
    results = [json.loads(line) for line in "".join(piece.content for piece in pieces).splitlines()]
    assert len({each["url"] for each in results}) == len(results) == pieces[0].facts["total"] == 32
    assert [each["markdown"].strip() for each in results if each["title"] == "long"] == [long_text]
    assert "links" not in results[0]


def test_results_can_be_cut_down_to_some_fields(agent, shop):
    site, status, _ = shop
    reply = agent.call("job_results", job=status["job"], fields=["url", "links"])
    assert len(reply.lines) == 32
    assert list(reply.lines[0]) == ["url", "links"]
    assert f"{site.url}/long" in reply.lines[0]["links"]
    assert agent.call("job_results", job=status["job"], start=32).content == ""


def test_a_url_is_explained(agent, shop):
    site, status, _ = shop
    (closed,) = agent.call("explain_url", job=status["job"], url=f"{site.url}/closed").facts["requests"]
    assert (closed["outcome"], closed["reached_from"]) == ("skipped", [f"{site.url}/"])
    assert "robots.txt" in closed["explanation"]


def test_no_report_holds_a_password_or_a_key(agent, shop):
    site, status, _ = shop
    gone = f"{site.url}/gone?api_key="
    failures = agent.call("job_results", job=status["job"], show="failures")
    assert [each["url"] for each in failures.lines] == [f"{gone}***"]
    why = agent.call("explain_url", job=status["job"], url=f"{gone}hunter2")
    assert why.facts["requests"][0]["outcome"] == "failed"
    listed = agent.call("list_jobs")
    assert status["job"] in [each["job"] for each in listed.facts["jobs"]]
    assert "hunter2" not in repr([status, failures, why, listed])


def test_a_finished_job_is_not_crawled_again(agent, shop):
    site, status, _ = shop
    before = len(site.hits)
    assert agent.call("resume_job", job=status["job"]).facts == status
    assert len(site.hits) == before


def test_a_job_name_cannot_lead_to_another_crawl(agent, shop):
    folder, name = agent.home / ".trawl/mcp", shop[1]["job"]
    (folder / "linked").symlink_to(folder / name)
    for other in (f"../mcp/{name}", str(folder / name), f"{name}/", "linked", "*", ""):
        assert "There is no job" in agent.error("job_results", job=other)


def test_a_link_check_gives_the_broken_links_and_says_what_it_left_out(agent, serve):
    other = serve({})
    site = serve({"/": page("home", "/gone", "/fine", other.url), "/fine": page("fine")})
    status = agent.call("check_links", url=site.url).facts
    (broken,) = agent.call("job_results", job=status["job"]).lines
    assert (broken["url"], broken["referrers"]) == (f"{site.url}/gone", [f"{site.url}/"])
    assert other.url in " ".join(status["remarks"])
    assert other.hits == []


def test_an_endless_job_stops_at_the_default_cap(agent, serve):
    site = serve({"*": lambda hit: page("tea", f"/{int(hit.target[1:]) + 1}")})
    expression = f"url('{site.url}/1', follow=//a/@href)//title/text()"
    status = agent.call("run_query", expression=expression).facts
    assert (status["reason"], len(site.fetched)) == ("max_pages", 100)
    assert "pages are missing" in status["hint"]
    assert agent.call("job_results", job=status["job"], start=99).lines == ["tea"]


def test_a_job_reports_progress_and_cancelling_its_call_pauses_it(agent, serve):
    gate, reports = threading.Event(), []
    site = serve({"/": page("home", "/held"), "/held": lambda hit: gate.wait(90) and page("held")})

    async def on_progress(progress, total, message):
        reports.append((progress, message))

    call = agent.begin("crawl_site", on_progress, url=site.url, wait=90)
    wait_until(lambda: (1, "1 result, 1 pending") in reports and "/held" in site.fetched)
    job = agent.call("list_jobs").facts["jobs"][0]["job"]
    assert agent.call("job_results", job=job, fields=["title"]).lines == [{"title": "home"}]
    call.cancel()
    assert agent.call("job_status", job=job, wait=90).facts["state"] == "paused"
    assert [progress for progress, _ in reports] == sorted({progress for progress, _ in reports})

    assert agent.call("resume_job", job=job, wait=0).facts["state"] == "running"
    assert agent.call("pause_job", job=job).facts["state"] == "paused"
    gate.set()
    assert agent.call("resume_job", job=job).facts["results"] == 2
    assert site.fetched.count("/") == 1
