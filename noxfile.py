"""`nox` runs every check. The other sessions take longer, and run only when they are named."""

import re

import nox

nox.options.sessions = ["check"]
nox.options.reuse_venv = "yes"

# Many tests wait for a server or a browser, so three workers keep two cores busy.
_PYTEST = ("pytest", "--numprocesses=3", "--dist=worksteal")


@nox.session
def check(session: nox.Session) -> None:
    """Lint, types, the direction of imports and the tests, against the package as it is installed."""
    session.install(".[dev]")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    for platform in ("linux", "win32", "darwin"):
        session.run("mypy", "--platform", platform)
    session.run("lint-imports")
    session.run(*_PYTEST, *session.posargs)


@nox.session(reuse_venv=False)
def lowest(session: nox.Session) -> None:
    """The tests, with the lowest allowed version of each library that trawl or one of its extras needs."""
    project = nox.project.load_toml("pyproject.toml")["project"]
    extras = [
        each for name, group in project["optional-dependencies"].items() if name != "dev" for each in group
    ]
    # "name>=1.2,<2; marker" becomes "name==1.2; marker".
    floors = [re.sub(r">=([\w.]+)[^;]*", r"==\1", each, count=1) for each in project["dependencies"] + extras]
    session.install(".[dev]", *floors)
    session.run(*_PYTEST, *session.posargs)


@nox.session
def soak(session: nox.Session) -> None:
    """The properties with many more examples and new seeds, and a hundred kills."""
    session.install(".[dev]")
    session.run(*_PYTEST, *(session.posargs or ["-m", "hypothesis or soak"]), env={"TRAWL_SOAK": "1"})


@nox.session
def bench(session: nox.Session) -> None:
    """See docs/internals/benchmarks.md. Arguments go after `--`."""
    session.install(".[postgres]", "trustme")
    session.run("python", "-m", "benchmarks", *session.posargs)
