"""PostgreSQL, through psycopg's sync API, since its async one needs asyncio. Each crawl is a schema."""

from __future__ import annotations

import contextlib
import os
import socket
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from .._core.errors import ConfigError, StateError, missing_extra
from .database import SCHEMA, parse_columns
from .directory import slug
from .protocol import FORMAT, State, UnavailableError
from .reader import check_format

try:
    import psycopg
    import psycopg.conninfo
except ImportError:
    raise missing_extra("A PostgreSQL store", "postgres") from None

_TYPES = {"text": "text", "int": "bigint", "float": "float8"}
# A thread cannot be cancelled, so the connection needs its own deadlines. The address may override them.
_DEFAULTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "tcp_user_timeout": "20000",
    "application_name": "trawl",
}
# Every statement here is meant for an index, and the planner's statistics lag far behind a queue.
_SETTINGS = """
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off; SET jit = off;
    SET enable_mergejoin = off; SET client_encoding = 'UTF8';
    SET default_transaction_isolation = 'read committed'; SET idle_in_transaction_session_timeout = '5s'"""


class ConflictError(UnavailableError):
    """Two workers' transactions met, and this one was undone."""


class Connection:
    """Connects again on the first use after a loss."""

    def __init__(self, address: str, setup: str = "") -> None:
        try:
            self._parameters: dict[str, Any] = {**_DEFAULTS, **psycopg.conninfo.conninfo_to_dict(address)}
        except psycopg.Error:
            # Its message would quote the address.
            raise ConfigError(
                "store is not a valid postgresql:// URL. Percent-encode the password."
            ) from None
        if "@" in self._parameters.get("host", "") + self._parameters.get("dbname", ""):
            raise ConfigError("store has a stray @ or /. Percent-encode those in the password.")
        host, port, database = (self._parameters.get(name, "") for name in ("host", "port", "dbname"))
        self.where = f"postgresql://{host}{port and ':'}{port}/{database}"
        self.setup = setup
        self._link: psycopg.Connection[Any] | None = None
        self._in_transaction = False

    @property
    def link(self) -> psycopg.Connection[Any]:
        if self._link is None or (self._link.closed and not self._in_transaction):
            self._link = psycopg.connect(autocommit=True, **self._parameters)
            self._link.execute(f"{_SETTINGS}; {self.setup}")
        return self._link

    @property
    def is_open(self) -> bool:
        return self._link is not None and not self._link.closed

    @contextlib.contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            why = " ".join(str(error).strip().split("\n")[0].split()).rstrip(".")

            if error.sqlstate in ("40001", "40P01"):
                raise ConflictError(f"{self.where} undid a transaction: {why}.") from None
            if not self.is_open:
                raise UnavailableError(f"{self.where} cannot be reached: {why}.") from None
            raise StateError(f"{self.where} refused a statement: {why}. What was kept is intact.") from None

    def run(self, sql: str, *parameters: Any) -> int:
        with self.errors():
            return self.link.execute(sql.replace("?", "%s"), parameters or None).rowcount

    def run_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        with self.errors():
            self.link.cursor().executemany(sql.replace("?", "%s"), rows)

    def rows(self, sql: str, *parameters: Any) -> list[Any]:
        with self.errors():
            return self.link.execute(sql.replace("?", "%s"), parameters or None).fetchall()

    @contextlib.contextmanager
    def transaction(self, begin: str = "BEGIN") -> Iterator[None]:
        self.run(begin)
        self._in_transaction = True
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            with contextlib.suppress(StateError):
                self.run("ROLLBACK")
            raise
        finally:
            self._in_transaction = False

    def cut(self) -> None:
        """From another thread: make a call that hangs on a silent server fail."""
        if self._link is not None:
            with (
                contextlib.suppress(OSError, psycopg.Error),
                socket.socket(fileno=os.dup(self._link.fileno())) as own,
            ):
                own.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if self._link is not None:
            self._link.close()


class PostgresDatabase(Connection):
    now = "date_part('epoch', clock_timestamp())"

    def __init__(self, address: str, name: str, *, create: bool) -> None:
        self.schema = f"trawl_{slug(name)}"
        super().__init__(address, f'SET search_path = "{self.schema}"')
        self.name = f"{self.where} ({name})"
        try:
            with self.transaction():
                if create:
                    self.exclude_starters()
                if self.rows("SELECT 1 FROM pg_namespace WHERE nspname = ?", self.schema):
                    check_format(self.name, self.rows(f'SELECT format FROM "{self.schema}".about')[0][0])
                elif create:
                    self._create(name)
                else:
                    raise StateError(f"There is no crawl named {name!r} in {self.where}.")
        except BaseException:
            self.close()
            raise

    def exclude_starters(self) -> None:
        """Until the transaction ends, no other worker gets past this point."""
        self.run("SELECT pg_advisory_xact_lock(hashtext(?), 1)", self.schema)

    def _create(self, name: str) -> None:
        serial = "BIGINT GENERATED BY DEFAULT AS IDENTITY"
        self.run(f'CREATE SCHEMA "{self.schema}"')
        self.run(SCHEMA.format(text='TEXT COLLATE "C"', serial=serial, blob="BYTEA"))
        self.run("CREATE TABLE about (format BIGINT NOT NULL, name TEXT NOT NULL)")
        self.run("INSERT INTO about VALUES (?, ?)", FORMAT, name)
        # Each page leaves a dead entry at the head of the pending index, however large the table is.
        self.run("ALTER TABLE requests SET (autovacuum_vacuum_scale_factor = 0.01, fillfactor = 90)")

    def table(self, columns: str) -> str:
        picks = (
            f"(j.value->>{at})::{_TYPES[kind]} AS {name}"
            for at, (name, kind) in enumerate(parse_columns(columns))
        )
        rows = "jsonb_array_elements(?) WITH ORDINALITY j(value, position)"
        return f"SELECT j.position, {', '.join(picks)} FROM {rows}"

    def insert_requests(self, names: str, columns: str, rows: str) -> int:
        # Overlapping inserts deadlock unless every worker makes them in the same order.
        return self.run(
            f"""WITH new AS MATERIALIZED (
                SELECT nextval('requests_id_seq') AS id, {names} FROM ({self.table(columns)}) given
                WHERE NOT EXISTS (SELECT 1 FROM requests r WHERE r.key = given.key) ORDER BY position)
            INSERT INTO requests (id, {names}) SELECT * FROM new ORDER BY key ON CONFLICT DO NOTHING""",
            rows,
        )

    def best_pending(self, columns: str, wants: str, limit: int) -> list[Any]:
        return self.rows(
            f"""SELECT {columns} FROM jsonb_array_elements(?) want, LATERAL (
                SELECT * FROM requests WHERE state = {State.PENDING} AND host = want.value->>0
                AND id <> ALL (ARRAY(SELECT held::bigint FROM jsonb_array_elements(want.value->1) held))
                ORDER BY priority DESC, id LIMIT ?) r""",
            wants,
            limit,
        )

    def snapshot(self) -> contextlib.AbstractContextManager[None]:
        return self.transaction(
            "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; "
            "SET LOCAL idle_in_transaction_session_timeout = 0"
        )


def crawl_names(address: str) -> list[str]:
    with contextlib.closing(Connection(address)) as connection:
        schemas = connection.rows(
            "SELECT schemaname FROM pg_tables WHERE tablename = 'about' "
            "AND schemaname ~ '^trawl_[A-Za-z0-9_.-]+$'"
        )
        return sorted(connection.rows(f'SELECT name FROM "{schema}".about')[0][0] for (schema,) in schemas)
