"""The tools that start jobs and look into them."""

from __future__ import annotations

from typing import Annotated, Any, Literal, TypeAlias

import attrs
import trio
from mcp.server.mcpserver import Context
from pydantic import Field

from .._core.errors import ConfigError, StateError
from .._site.options import FIELDS
from .._store.sqlite.directory import is_running
from .answers import Answer
from .folder import JobFolder, StoredJob
from .network import PublicWeb
from .plans import LinksPlan, Plan, QueryPlan, Scope, SitePlan
from .reports import list_answer, status_answer, why_answer
from .results import failures_answer, results_answer
from .runs import JobRun, Runs

_USUAL_PAGES = 100
# Many clients give a call up after a minute.
_USUAL_WAIT = 30
_MOST_FIELDS = 50
_HUGE = 2**53  # SQLite takes no number beyond 64 bits.

Call: TypeAlias = Context[Any, Any]
Job = Annotated[str, Field(description="The job's name, from the tool that started it or from list_jobs.")]
StartUrl = Annotated[str, Field(description="The http or https URL to start from.")]
MaxPages = Annotated[
    int | None, Field(ge=1, description=f"The most pages to request. The default is {_USUAL_PAGES}.")
]
Depth = Annotated[int | None, Field(ge=0, le=_HUGE, description="How many links to follow from the start.")]
Reach = Annotated[
    Scope, Field(description="prefix keeps below the URL's path. host and subdomains reach further.")
]
Wait = Annotated[
    float, Field(ge=0, le=3600, description="Seconds to wait for the end. The job goes on afterwards.")
]
Position = Annotated[int, Field(ge=0, le=_HUGE, description="From next in the last answer.")]


class JobTools:
    """The docstring of a tool, and the descriptions of its arguments, are what the model reads."""

    def __init__(self, folder: JobFolder, runs: Runs, web: PublicWeb, most_pages: int) -> None:
        self._folder = folder
        self._runs = runs
        self._web = web
        self._most_pages = most_pages
        # Calls overlap, and two of them must not both take the last place, or both resume one job.
        self._starting = trio.Lock()

    async def crawl_site(
        self,
        call: Call,
        url: StartUrl,
        fields: Annotated[
            list[str] | None,
            Field(
                max_length=_MOST_FIELDS,
                description=f"What to keep of each page, besides its URL and title: {', '.join(FIELDS)}. "
                "The default is markdown.",
            ),
        ] = None,
        max_pages: MaxPages = None,
        depth: Depth = None,
        scope: Reach = "prefix",
        sitemap: Annotated[bool, Field(description="Also start from the site's sitemaps.")] = False,
        wait: Wait = _USUAL_WAIT,
    ) -> Answer:
        """Start a job that follows a site's links, and keeps each page's text or data."""
        fields = ["markdown"] if fields is None else fields
        plan = SitePlan(
            url=url, fields=fields, max_pages=self._cap(max_pages), depth=depth, scope=scope, sitemap=sitemap
        )
        return await self._start(call, plan, wait)

    async def check_links(
        self,
        call: Call,
        url: StartUrl,
        external: Annotated[bool, Field(description="Also check the links to other hosts.")] = False,
        max_pages: MaxPages = None,
        depth: Depth = None,
        scope: Reach = "prefix",
        wait: Wait = _USUAL_WAIT,
    ) -> Answer:
        """Start a job that finds a site's broken links, images and anchors. Its results come when it ends."""
        plan = LinksPlan(url=url, external=external, max_pages=self._cap(max_pages), depth=depth, scope=scope)
        return await self._start(call, plan, wait)

    async def run_query(
        self,
        call: Call,
        expression: Annotated[str, Field(description="XPath 3.1, with url() to fetch pages.")],
        max_pages: MaxPages = None,
        depth: Depth = None,
        wait: Wait = _USUAL_WAIT,
    ) -> Answer:
        """Start a job that takes chosen values from many pages, with one wxpath expression.

        A record for each row of a listing, through all its pages:
        url('https://a.example/', follow=//a[@rel='next']/@href)//li/map{'name': string(h2)}
        A value from each page that a page links to:
        url('https://a.example/')//url(//h2/a/@href)//h1/text()
        A record for each page of a site:
        url('https://a.example/')///url(//a/@href)/map{'url': wx:current-url(), 'title': string(//title)}
        """
        plan = QueryPlan(expression=expression, max_pages=self._cap(max_pages), depth=depth)
        return await self._start(call, plan, wait)

    async def job_status(self, call: Call, job: Job, wait: Wait = 0) -> Answer:
        """Show a job's state, counts and failures, and once it has finished, whether it can be trusted."""
        stored = await self._find(job)
        if (run := self._runs.running(stored)) is not None:
            await _wait_for(run, call, wait)
        return await self._status(stored)

    async def job_results(
        self,
        job: Job,
        show: Annotated[
            Literal["results", "failures"], Field(description="failures lists the pages that failed.")
        ] = "results",
        fields: Annotated[
            list[str] | None,
            Field(
                max_length=_MOST_FIELDS,
                description="Give only these fields of each result, such as url and title. The pages of "
                "crawl_site also have links, which is given only if it is named.",
            ),
        ] = None,
        start: Position = 0,
        offset: Position = 0,
    ) -> Answer:
        """Page through a job's results, as JSON Lines. It also works while the job is running."""
        stored = await self._find(job)
        if show == "failures":
            return await trio.to_thread.run_sync(failures_answer, stored, start, offset)
        return await trio.to_thread.run_sync(results_answer, stored, fields or (), start, offset)

    async def explain_url(self, job: Job, url: Annotated[str, Field(description="Any URL.")]) -> Answer:
        """Say why a job did or did not fetch a URL, and which pages led to it."""
        return await trio.to_thread.run_sync(why_answer, await self._find(job), url)

    async def list_jobs(self, start: Position = 0) -> Answer:
        """List the jobs, the newest first. Those of earlier sessions are among them."""
        return await trio.to_thread.run_sync(list_answer, self._folder, start)

    async def pause_job(self, job: Job) -> Answer:
        """Stop a running job. It keeps its results, and resume_job carries on from there."""
        stored = await self._find(job)
        if (run := self._runs.running(stored)) is not None:
            run.pause()
            await run.has_ended.wait()
        else:
            await _refuse_if_running_elsewhere(stored)
        return await self._status(stored)

    async def resume_job(self, call: Call, job: Job, wait: Wait = _USUAL_WAIT) -> Answer:
        """Carry on with a job that is paused or was interrupted, without fetching its pages again."""
        stored = await self._find(job)
        async with self._starting:
            run = self._runs.running(stored) or await self._resume(stored)
        if run is not None:
            await _own(run, call, wait)
        return await self._status(stored)

    def _cap(self, max_pages: int | None) -> int:
        if max_pages is None:
            return min(_USUAL_PAGES, self._most_pages)
        if max_pages > self._most_pages:
            raise ConfigError(
                f"max_pages may be at most {self._most_pages}. Only the person who starts this server can "
                "raise that, with --max-pages."
            )
        return max_pages

    async def _start(self, call: Call, plan: Plan, wait: float) -> Answer:
        # This checks the arguments, so a faulty call leaves no job behind.
        handler = await trio.to_thread.run_sync(plan.handler, self._web)
        async with self._starting:
            self._runs.check_room()
            stored = await trio.to_thread.run_sync(self._folder.add, handler.spec.name, plan)
            run = self._runs.start(stored, handler)
        await _own(run, call, wait)
        return await self._status(stored)

    async def _resume(self, job: StoredJob) -> JobRun | None:
        """It is None for a job that has finished, which the engine would crawl again from the start."""
        if await trio.to_thread.run_sync(job.has_finished):
            return None
        await _refuse_if_running_elsewhere(job)
        plan = await trio.to_thread.run_sync(job.plan)
        # The limits are this server's, and not those of the server that began the job.
        plan = attrs.evolve(plan, max_pages=min(plan.max_pages, self._most_pages))
        handler = await trio.to_thread.run_sync(plan.handler, self._web)
        self._runs.check_room()
        return self._runs.start(job, handler)

    async def _find(self, name: str) -> StoredJob:
        return await trio.to_thread.run_sync(self._folder.find, name)

    async def _status(self, job: StoredJob) -> Answer:
        run = self._runs.last(job)
        error = None if run is None else run.error
        return await trio.to_thread.run_sync(status_answer, job, self._web, error)


async def _own(run: JobRun, call: Call, seconds: float) -> None:
    """Wait for a run that this call has started. To cancel the call is to pause the run."""
    try:
        await _wait_for(run, call, seconds)
    except trio.Cancelled:
        run.pause()
        raise


async def _wait_for(run: JobRun, call: Call, seconds: float) -> None:
    with trio.move_on_after(seconds):
        await run.follow(call.report_progress)
    await run.has_begun.wait()


async def _refuse_if_running_elsewhere(job: StoredJob) -> None:
    if await trio.to_thread.run_sync(is_running, job.path):
        raise StateError(f"Another server is running the job {job.name}, and only that one can pause it.")
