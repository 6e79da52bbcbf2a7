"""A temporary PostgreSQL server with default settings, and the load that a crawl puts on it."""

import os
import pwd
import secrets
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import BenchmarkError
from ..installs import DEBIAN
from ..processes import Command, clean_environment
from .common import HOST, daemon, free_port

_BIN = DEBIAN["postgresql-15"]
_LOAD = """
SELECT numbackends, xact_commit + xact_rollback, tup_inserted + tup_updated + tup_deleted,
       pg_current_wal_insert_lsn() - '0/0'
FROM pg_stat_database WHERE datname = 'crawl'
"""


class Database:
    def __init__(self, home: Path) -> None:
        self.port = free_port()
        self.url = f"postgresql://bench@{HOST}:{self.port}/crawl"
        self.env = {"PGPASSWORD": secrets.token_hex(16)}
        self._home = home

    def sql(self, statement: str) -> str:
        server = [f"--host={HOST}", f"--port={self.port}", "--username=bench", "--dbname=postgres"]
        command: Command = [_BIN / "psql", *server, "-XAt", "--command", statement]
        return _call(command, env=clean_environment(self._home) | self.env)

    def load(self) -> dict[str, int]:
        """Totals so far, read from another database so that reading adds nothing to them."""
        for _ in range(100):
            connections, transactions, rows, wal_bytes = map(int, self.sql(_LOAD).split("|"))
            # A connection's counts are sure to be in only once it has closed.
            if not connections:
                return {"transactions": transactions, "rows": rows, "wal_bytes": wal_bytes}
            time.sleep(0.1)
        raise BenchmarkError("Connections to PostgreSQL stayed open after the workers had exited")


@contextmanager
def database(parent: Path) -> Iterator[Database]:
    """`parent` must be open to other users: PostgreSQL refuses to run as root."""
    with tempfile.TemporaryDirectory(prefix="trawl-bench-postgres-", dir=parent) as name:
        home = Path(name)
        server = Database(home)
        data, password = home / "data", home / "password"
        password.write_text(server.env["PGPASSWORD"])
        owner: dict[str, Any] = {}
        if os.geteuid() == 0:
            account = pwd.getpwnam("postgres")
            owner = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (home, password):
                os.chown(path, account.pw_uid, account.pw_gid)
        login = ["--username=bench", "--auth=scram-sha-256", f"--pwfile={password}"]
        _call([_BIN / "initdb", data, *login, "--no-sync"], cwd=home, env=clean_environment(home), **owner)

        def ready() -> bool:
            status = data / "postmaster.pid"
            return status.exists() and "ready" in status.read_text().split()

        command: Command = [_BIN / "postgres", "-D", data, "-h", HOST, "-p", str(server.port), "-k", ""]
        with daemon(command, home, ready, **owner):
            server.sql("CREATE DATABASE crawl")
            yield server


def _call(command: Command, **options: Any) -> str:
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False, **options)
    if done.returncode:
        raise BenchmarkError(f"{command[0]} exited with {done.returncode}:\n{done.stderr}")
    return str(done.stdout).strip()
