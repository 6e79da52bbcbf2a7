"""The server's flags, and what becomes of its jobs when it ends."""

import json
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import trio
from agent import connected
from web import cli, command, page, redirect, wait_until

import trawl
from trawl._mcp.answers import answer
from trawl._mcp.folder import JobFolder
from trawl._mcp.job_tools import JobTools
from trawl._mcp.network import PublicWeb
from trawl._mcp.page_tools import PageTools
from trawl._mcp.runs import Runs


@pytest.fixture
def held_site(serve):
    """A site whose page /held is not answered until the event is set."""
    gate = threading.Event()
    yield serve({"/": page("home", "/held"), "/held": lambda hit: gate.wait(90) and page("held")}), gate
    gate.set()


def test_a_job_outlasts_its_server_and_the_next_one_resumes_it_within_its_own_limits(
    serve, held_site, tmp_path
):
    (site, gate), neighbour = held_site, serve({"/": page("neighbour")})
    with connected(tmp_path, "--folder", "jobs", "--allow-host", "127.0.0.1") as agent:
        job = agent.call("crawl_site", url=site.url, wait=0).facts["job"]
        wait_until(lambda: "/held" in site.fetched)
    gate.set()

    # This is the first format of a plan, for a job whose server was killed before it began.
    site.routes["/nine"] = page("nine", *(f"/{number}" for number in range(9)))
    expression = f"url('{site.url}/nine')//url(//a/@href)//title"
    plan = {"tool": "run_query", "expression": expression, "max_pages": 9, "depth": None}
    stored = {
        "early": json.dumps({"format": 1, "plan": plan}),
        "later": json.dumps({"format": 2, "plan": plan}),
        "torn": "{",
    }
    for name, content in stored.items():
        Path("jobs", name).mkdir()
        Path("jobs", name, "job.json").write_text(content)

    flags = ("--folder", "jobs", "--allow-host", f"127.0.0.1:{site.port}", "--max-pages", "3")
    with connected(tmp_path, *flags) as agent:
        listed = {each["job"]: each for each in agent.call("list_jobs").facts["jobs"]}
        assert listed[job]["state"] == "paused"
        assert "damaged" in listed["torn"]["error"]
        assert "newer trawl" in listed["later"]["error"]
        assert agent.call("resume_job", job=job).facts["good"] is True
        assert [each["title"] for each in agent.call("job_results", job=job).lines] == ["home", "held"]
        assert site.fetched.count("/") == 1
        assert agent.call("resume_job", job="early").facts["failed"] == 2
        assert f"--allow-host 127.0.0.1:{neighbour.port}" in agent.error("read_page", url=neighbour.url)
    assert neighbour.hits == []
    assert os.listdir() == ["jobs"]
    assert len(cli("export", "--crawl-dir", f"jobs/{job}").stdout.splitlines()) == 2


def test_a_signal_pauses_the_jobs_and_standard_output_holds_only_the_protocol(held_site):
    site, _ = held_site
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "crawl_site", "arguments": {"url": site.url}}},
    ]
    arguments = command("mcp", "--allow-host", "127.0.0.1", "--log-level", "debug")
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0", **each}) + "\n" for each in messages)
        server.stdin.flush()
        wait_until(lambda: "/held" in site.fetched)
        server.terminate()
        assert server.wait(60) == -signal.SIGTERM
        assert {json.loads(line)["jsonrpc"] for line in server.stdout} == {"2.0"}
    (job,) = Path(".trawl/mcp").iterdir()
    assert (job / "checkpoint.json").exists()


async def test_a_public_host_needs_no_flag_and_cannot_redirect_to_a_private_one(serve, public_loopback):
    inside = serve({"/": page("inside")}, "127.0.0.2")
    site = serve({"/": "<h1>Assam</h1>", "/away": redirect(inside.url)})
    tools = PageTools(PublicWeb([]))
    assert "Assam" in (await tools.read_page(site.url))[1]
    with pytest.raises(trawl.FetchError, match="private address"):
        await tools.read_page(f"{site.url}/away")
    assert inside.hits == []


async def test_a_proxy_of_the_environment_is_not_asked_for_a_private_host(serve, monkeypatch):
    proxy = serve({"http://127.0.0.2/": "<h1>Assam</h1>"})
    monkeypatch.setenv("http_proxy", proxy.url)
    tools = PageTools(PublicWeb(["127.0.0.2:80"]))
    with pytest.raises(trawl.FetchError, match="private address"):
        await tools.read_page("http://127.0.0.2:81/")
    assert proxy.hits == []
    assert "Assam" in (await tools.read_page("http://127.0.0.2/"))[1]


async def test_only_so_many_jobs_run_at_once(held_site, monkeypatch):
    class Call:
        async def report_progress(self, *figures):
            pass

    monkeypatch.setattr("trawl._mcp.runs.MOST_RUNNING", 1)
    site, web, folder = held_site[0], PublicWeb(["127.0.0.1"]), JobFolder(Path("jobs"))
    async with trio.open_nursery() as nursery:
        runs = Runs(nursery, web)
        tools, other_server = JobTools(folder, runs, web, 9), JobTools(folder, Runs(nursery, web), web, 9)
        job = json.loads((await tools.crawl_site(Call(), site.url, wait=0))[0])["job"]
        with pytest.raises(trawl.StateError, match="which is the limit"):
            await tools.check_links(Call(), site.url)
        with pytest.raises(trawl.StateError, match="Another server"):
            await other_server.resume_job(Call(), job)
        await runs.pause_all()
    assert os.listdir("jobs") == [job]


def test_facts_are_bounded_whatever_a_site_has_said():
    trail = [f"https://a.example/{'x' * 5000}"] * 20
    (facts,) = answer({"requests": [{"reached_from": trail}] * 60})
    assert len(facts) <= 20_000
    assert json.loads(facts)["requests"][-1].endswith(" more")


@pytest.mark.parametrize("host", ["", "*", "*.internal", "10.0.0.0/8", "http://wiki/", "wiki:99999"])
def test_only_a_single_host_can_be_allowed(host):
    with pytest.raises(trawl.ConfigError, match="takes one host"):
        PublicWeb([host])


def test_without_the_extra_the_error_names_it():
    program = "import sys, trawl._cli; sys.modules['mcp'] = None; sys.exit(trawl._cli.main())"
    done = subprocess.run([sys.executable, "-c", program, "mcp"], capture_output=True, text=True, timeout=90)
    assert (done.returncode, done.stdout) == (2, "")
    assert "needs the mcp extra" in done.stderr
