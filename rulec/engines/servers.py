"""The engines that are reached over a connection."""

import re
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from rulec.core.extras import extra_module
from rulec.emit.dialects import DIALECTS
from rulec.engines.base import Engine

_CONNECT_SECONDS = 15


def passwords_in(url: str) -> list[str]:
    """As typed and as decoded. A password with a bare @ or / in it is split by the drivers, so its pieces count too."""
    found = re.findall(r"^[^:]*://[^:/]*:(.*)@", url, re.DOTALL) + re.findall(r"(?:password|token)=([^&;]*)", url)
    pieces = [piece for each in found for piece in re.split(r"[@/:?#]", each) if piece != each]
    return sorted({form for each in found + pieces for form in (each, unquote(each)) if form}, key=len, reverse=True)


class Postgres(Engine):
    dialect = DIALECTS["postgres"]

    def __init__(self, url: str) -> None:
        psycopg = extra_module("psycopg", "postgres")
        self.secrets = passwords_in(url)
        try:
            self.connection = psycopg.connect(url, connect_timeout=_CONNECT_SECONDS, client_encoding="UTF8")
        except (psycopg.Error, ValueError) as error:
            raise self.failure("could not be reached", error) from None
        # One read-only transaction, so that every query sees the same rows.
        self.connection.read_only = True
        self.connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        # Compiling a long CASE takes far longer than running it. Floats are fetched with all their digits.
        self.fetch("SELECT set_config('jit', 'off', true), set_config('extra_float_digits', '3', true)")

    def close(self) -> None:
        self.connection.close()

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return list(self.connection.execute(sql))

    def column_types(self, table: str) -> dict[str, str]:
        return dict(
            self.fetch(
                "SELECT attname, CASE WHEN NOT collisdeterministic THEN '' ELSE format_type(atttypid, atttypmod) END "
                "FROM pg_attribute LEFT JOIN pg_collation ON pg_collation.oid = attcollation "
                f"WHERE attrelid = CAST({self.dialect.literal(table)} AS regclass) AND attnum > 0 AND NOT attisdropped "
                "ORDER BY attnum"
            )
        )


class MySQL(Engine):
    dialect = DIALECTS["mysql"]

    def __init__(self, url: str) -> None:
        pymysql = extra_module("pymysql", "mysql")
        self.secrets = passwords_in(url)
        try:
            parts = urlsplit(url)
            named = {"user": parts.username, "database": parts.path[1:]}
            settings = {name: unquote(value) for name, value in named.items() if value} | dict(parse_qsl(parts.query))
            fixed = {
                "host": parts.hostname,
                "port": parts.port,
                "charset": "utf8mb4",
                "connect_timeout": _CONNECT_SECONDS,
            }
            password = settings.pop("password", unquote(parts.password or ""))
            self.connection = pymysql.connect(password=password.encode(), **settings | fixed)
        except Exception as error:  # Each setting in the URL can fail in its own way.
            raise self.failure("could not be reached", error) from None
        self.fetch("START TRANSACTION READ ONLY")

    def close(self) -> None:
        self.connection.close()

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        with self.connection.cursor() as cursor:
            cursor.execute(sql)
            return list(cursor.fetchall())

    def column_types(self, table: str) -> dict[str, str]:
        return {name: stored for name, stored, *_ in self.fetch(f"SHOW COLUMNS FROM {table}")}


class Spark(Engine):
    """`master` is where to run; without one, the session that is already there, or a local one."""

    dialect = DIALECTS["spark"]

    def __init__(self, master: str = "") -> None:
        sessions = extra_module("pyspark.sql", "spark").SparkSession
        self._is_ours = sessions.getActiveSession() is None
        builder = sessions.builder.config("spark.ui.showConsoleProgress", "false")
        try:
            self.session = (builder.master(master) if master else builder).getOrCreate()
        except Exception as error:  # Anything from a missing Java to a refused connection.
            raise self.failure("could not be started", error) from None

    def close(self) -> None:
        if self._is_ours:
            self.session.stop()

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.session.sql(sql).collect()]

    def column_types(self, table: str) -> dict[str, str]:
        described = self.fetch(f"DESCRIBE TABLE {table}")
        return {name: stored for name, stored, _ in described if name and not name.startswith("# ")}
