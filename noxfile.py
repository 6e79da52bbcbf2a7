"""`nox` runs every check. `nox -s soak` and `nox -s bench` take longer, and run only when named."""

import nox

nox.options.sessions = ["check"]
nox.options.reuse_venv = "yes"


@nox.session
def check(session: nox.Session) -> None:
    """Lint, types, the direction of imports and the tests, against the package as it is installed."""
    session.install(".[dev]")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")
    session.run("pytest", "--numprocesses=2", "--dist=worksteal", *session.posargs)


@nox.session
def soak(session: nox.Session) -> None:
    """The properties with many more examples and new seeds, and a hundred kills."""
    session.install(".[dev]")
    chosen = session.posargs or ["-m", "hypothesis or soak"]
    session.run("pytest", "--numprocesses=2", "--dist=worksteal", *chosen, env={"TRAWL_SOAK": "1"})


@nox.session
def bench(session: nox.Session) -> None:
    """See docs/benchmarks.md. Arguments go after `--`."""
    session.install(".[postgres]", "trustme")
    session.run("python", "-m", "benchmarks", *session.posargs)
