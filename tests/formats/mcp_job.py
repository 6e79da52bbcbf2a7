"""The stored job of `trawl mcp`. Its tools are called in this process, because a server is slow to start."""

import contextlib
from pathlib import Path

import trio
from web import page

from trawl._mcp.folder import JobFolder
from trawl._mcp.job_tools import JobTools
from trawl._mcp.network import PublicWeb
from trawl._mcp.runs import Runs

# A proxy on loopback answers for it, so that the stored URLs have no port that could be taken.
SITE = "http://127.0.0.2"
PAGES = {f"{SITE}/": page("home", "/later"), f"{SITE}/later": page("later")}


class Call:
    async def report_progress(self, *figures):
        pass


@contextlib.asynccontextmanager
async def job_tools():
    """The tools of a server whose folder is `jobs`. Its jobs are paused at the end."""
    web = PublicWeb(["127.0.0.2"])
    async with trio.open_nursery() as nursery:
        runs = Runs(nursery, web)
        yield JobTools(JobFolder(Path("jobs")), runs, web, 9)
        await runs.pause_all()
