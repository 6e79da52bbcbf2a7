"""Answers about stored jobs, made from `_reports`. Everything here blocks."""

from __future__ import annotations

from typing import Any

from .._core import urls
from .._core.errors import StateError
from .._core.results import Failure
from .._engine.verdict.checks import without_advice
from .._reports.overview import read_overview
from .._reports.status import Status, read_status
from .._reports.why import Fate, fates_of
from .answers import Answer, answer, the_rest
from .folder import JobFolder, StoredJob
from .network import PublicWeb

_JOBS_AT_A_TIME = 25


def status_answer(job: StoredJob, web: PublicWeb, error: str | None) -> Answer:
    """`error` is what has ended the job's last run, if this server knows of that."""
    if error is not None and not job.has_begun():
        raise StateError(error)
    plan = job.plan()
    with job.reading() as reader:
        status, ending = read_status(reader, job.path), reader.notes().finished
        remarks = [] if ending is None else plan.handler(web).summary_lines(reader, finished=True)
    stats = status.stats
    facts: dict[str, Any] = {
        "job": job.name,
        "state": status.state,
        "pages": stats.pages,
        "pending": stats.pending,
        "failed": sum(stats.failures.values()),
        "results": stats.items,
    }
    if ending is not None:
        facts |= {"reason": ending, "good": not status.unmet}
    details = {
        "problems": list(map(without_advice, status.unmet)),
        "error": error,
        "failures": [
            {"cause": group.cause, "count": group.count, "first": failure_facts(first)}
            for group in status.failures
            for first in group.examples[:1]
        ],
        "out_of_scope": stats.offsite,
        "refused_by_robots_txt": stats.robots_denied,
        "waiting_for_hosts": list(status.hosts_down),
        "remarks": remarks,
    }
    facts |= {name: value for name, value in details.items() if value}
    return answer({**facts, "hint": _what_next(status, is_capped=ending == "max_pages")})


def failure_facts(failure: Failure) -> dict[str, Any]:
    """Without the traceback, which would tell of this machine's files."""
    return {"url": failure.url, "cause": failure.cause, "message": failure.message, "parent": failure.parent}


def _what_next(status: Status, *, is_capped: bool) -> str:
    if status.state == "running":
        return "job_status with wait waits for the end, and job_results gives the results so far."
    if status.state != "finished":
        return "resume_job carries on, and job_results gives the results so far."
    if is_capped:
        return "It reached max_pages, so pages are missing. job_results gives what it has."
    return "job_results gives the results."


def list_answer(folder: JobFolder, start: int) -> Answer:
    jobs, end = folder.jobs(), start + _JOBS_AT_A_TIME
    facts = {"total": len(jobs), "jobs": list(map(_overview, jobs[start:end]))}
    return answer(facts | the_rest(start=end) if end < len(jobs) else facts)


def _overview(job: StoredJob) -> dict[str, Any]:
    try:
        plan = job.plan()
        with job.reading() as reader:
            overview = read_overview(job.name, reader, job.path)
    except StateError as error:  # It must not hide the others.
        return {"job": job.name, "state": "unreadable", "error": str(error)}
    state = "finished" if overview.state in ("good", "bad") else overview.state
    facts = {"job": job.name, "tool": plan.tool, "target": plan.target, "state": state}
    verdict = {"good": overview.state == "good"} if state == "finished" else {}
    return {**facts, **verdict, "pages": overview.pages, "results": overview.items}


def why_answer(job: StoredJob, url: str) -> Answer:
    url = urls.absolute(url)
    with job.reading() as reader:
        fates = fates_of(reader, urls.bare(url))
    return answer({"job": job.name, "requests": list(map(_fate_facts, fates))})


def _fate_facts(fate: Fate) -> dict[str, Any]:
    names = ("url", "outcome", "cause", "explanation", "redirected_from", "reached_from", "is_start")
    return {name: getattr(fate, name) for name in names if getattr(fate, name)}
