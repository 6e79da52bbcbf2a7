"""The server's folder, which has a crawl directory for each job. Everything here blocks."""

from __future__ import annotations

import contextlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

import attrs
import cattrs

from .._core.errors import ConfigError, StateError
from .._core.files import PRIVATE, replacing, slug
from .._store.reader import CrawlReader
from .._store.sqlite.connection import SqliteDatabase
from .._store.sqlite.directory import DATABASE
from .._store.sqlite.privacy import keep_from_git
from .plans import Plan

_PLAN = "job.json"
_FORMAT = 1


@attrs.frozen
class StoredJob:
    """A crawl directory that also holds the plan of its crawl."""

    path: Path

    @property
    def name(self) -> str:
        return self.path.name

    def plan(self) -> Plan:
        try:
            stored = json.loads((self.path / _PLAN).read_bytes())
            if stored["format"] != _FORMAT:
                raise StateError(f"The job {self.name} was made by a newer trawl. Upgrade to use it.")
            plan: Plan = cattrs.structure(stored["plan"], Plan)  # type: ignore[arg-type]
        except (OSError, ValueError, LookupError, TypeError, cattrs.BaseValidationError):
            raise StateError(f"The {_PLAN} of the job {self.name} is damaged. Start a new job.") from None
        return plan

    def has_begun(self) -> bool:
        return (self.path / DATABASE).exists()

    def has_finished(self) -> bool:
        if not self.has_begun():
            return False
        with self.reading() as reader:
            return reader.notes().finished is not None

    @contextlib.contextmanager
    def reading(self) -> Iterator[CrawlReader]:
        """One moment of the crawl, which may be running."""
        if not self.has_begun():
            raise StateError(f"The job {self.name} has not begun. resume_job starts it.")
        database = SqliteDatabase(self.path / DATABASE, read_only=True)
        with contextlib.closing(database), database.snapshot():
            yield CrawlReader(database)


@attrs.frozen
class JobFolder:
    """It is made when the first job is. Other crawls in it stay out of sight, since they have no plan."""

    path: Path

    def jobs(self) -> list[StoredJob]:
        """The newest is first."""
        plans = [each for each in self.path.glob(f"*/{_PLAN}") if not each.parent.is_symlink()]
        plans.sort(key=lambda each: (each.lstat().st_mtime_ns, each), reverse=True)
        return [StoredJob(each.parent) for each in plans]

    def find(self, name: str) -> StoredJob:
        # The name is only compared, and never becomes part of a path, so it cannot lead out of the folder.
        for job in self.jobs():
            if job.name == name:
                return job
        raise ConfigError(f"There is no job {name!r}. list_jobs names those that there are.")

    def add(self, crawl_name: str, plan: Plan) -> StoredJob:
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            path = self._new_directory(slug(crawl_name))
            keep_from_git(path, [_PLAN], hides_itself=True)  # Its URL may hold a password.
            with replacing(path / _PLAN, PRIVATE) as file:
                file.write(json.dumps({"format": _FORMAT, "plan": attrs.asdict(plan)}).encode())
        except OSError as error:
            raise StateError(
                f"The server's folder {self.path} cannot be written: {error.strerror}. "
                "The person who starts the server can name another, with --folder."
            ) from None
        return StoredJob(path)

    def _new_directory(self, stem: str) -> Path:
        """Making it is what claims the name, so two servers can share the folder."""
        for number in itertools.count(1):
            path = self.path / f"{stem}-{number}"
            with contextlib.suppress(FileExistsError):
                path.mkdir(0o700)
                break
        return path
