"""Checks that a worker can use its PostgreSQL database, made at the start so that no crawl fails halfway.

Each refusal gives the statement with which an administrator can mend it.
"""

from __future__ import annotations

from ..._core.errors import StateError
from ..database import Database

# SQL_ASCII stores the bytes that it is given, so it holds UTF-8 too.
_ENCODINGS = ("UTF8", "SQL_ASCII")
_IN_SCHEMA = "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE n.nspname = ?"


class SchemaAccess:
    """What the connection's role may do with one crawl's schema."""

    def __init__(self, db: Database, schema: str) -> None:
        self._db = db
        self._schema = schema
        ((self._role, self._encoding),) = db.rows(
            "SELECT quote_ident(current_user), current_setting('server_encoding')"
        )

    def schema_exists(self) -> bool:
        return bool(self._db.rows("SELECT 1 FROM pg_namespace WHERE nspname = ?", self._schema))

    def holds_crawl(self) -> bool:
        return bool(self._db.rows(f"SELECT 1 {_IN_SCHEMA} AND c.relname = 'about'", self._schema))

    def check_encoding(self) -> None:
        if self._encoding not in _ENCODINGS:
            raise StateError(
                f"{self._db.name} has the encoding {self._encoding}, which cannot hold every page's text. "
                "Use a UTF-8 database: CREATE DATABASE crawls ENCODING 'UTF8' TEMPLATE template0"
            )

    def check_create_schema(self) -> None:
        if not self._db.rows("SELECT has_database_privilege(current_database(), 'CREATE')")[0][0]:
            raise self._refusal(
                "create the schema",
                f'CREATE SCHEMA "{self._schema}" AUTHORIZATION {self._role}',
            )

    def check_create_tables(self) -> None:
        """For a schema that was made beforehand."""
        if not (self._may_on_schema("USAGE") and self._may_on_schema("CREATE")):
            raise self._refusal(
                "create tables in the schema",
                f'GRANT USAGE, CREATE ON SCHEMA "{self._schema}" TO {self._role}',
            )
        if tables := self._db.rows(f"SELECT c.relname {_IN_SCHEMA} AND c.relkind = 'r'", self._schema):
            raise StateError(
                f"The schema {self._schema} of {self._db.name} holds the table {tables[0][0]}, and no crawl. "
                "Empty that schema, or give the crawl another name."
            )

    def check_read(self) -> None:
        if not (self._may_on_schema("USAGE") and self._may_on_tables("SELECT")):
            raise self._refusal(
                "read the schema",
                f'GRANT USAGE ON SCHEMA "{self._schema}" TO {self._role}; '
                f'GRANT SELECT ON ALL TABLES IN SCHEMA "{self._schema}" TO {self._role}',
            )

    def check_write(self) -> None:
        privileges = ("SELECT", "INSERT", "UPDATE", "DELETE")
        barred_sequences = self._db.rows(
            f"""SELECT 1 {_IN_SCHEMA}
            AND CASE c.relkind WHEN 'S' THEN NOT has_sequence_privilege(c.oid, 'USAGE, UPDATE') END""",
            self._schema,
        )
        if barred_sequences or not (
            self._may_on_schema("USAGE") and all(map(self._may_on_tables, privileges))
        ):
            raise self._refusal(
                "write to the schema",
                f'GRANT USAGE ON SCHEMA "{self._schema}" TO {self._role}; '
                f'GRANT {", ".join(privileges)} ON ALL TABLES IN SCHEMA "{self._schema}" TO {self._role}; '
                f'GRANT USAGE ON ALL SEQUENCES IN SCHEMA "{self._schema}" TO {self._role}',
            )

    def check_upgrade(self) -> None:
        """Only a table's owner may add columns to it."""
        if owners := self._db.rows(
            f"SELECT c.relowner::regrole::text {_IN_SCHEMA} AND NOT pg_has_role(c.relowner, 'USAGE')",
            self._schema,
        ):
            raise StateError(
                f"The crawl in {self._db.name} has an older format, and the role {self._role} may not "
                f"upgrade it. Start the first worker as the role {owners[0][0]}, which owns its tables."
            )
        if not self._may_on_schema("CREATE"):
            raise self._refusal(
                "upgrade the schema", f'GRANT CREATE ON SCHEMA "{self._schema}" TO {self._role}'
            )

    def _may_on_schema(self, privilege: str) -> bool:
        return bool(self._db.rows("SELECT has_schema_privilege(?, ?)", self._schema, privilege)[0][0])

    def _may_on_tables(self, privilege: str) -> bool:
        barred = "CASE c.relkind WHEN 'r' THEN NOT has_table_privilege(c.oid, ?) END"
        return not self._db.rows(f"SELECT 1 {_IN_SCHEMA} AND {barred}", self._schema, privilege)

    def _refusal(self, action: str, remedy: str) -> StateError:
        return StateError(
            f"The role {self._role} may not {action} {self._schema} in {self._db.name}. "
            f"Ask an administrator to run: {remedy}"
        )
