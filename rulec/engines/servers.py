"""The engines that are reached over a connection."""

import re
from collections.abc import Iterator
from configparser import ConfigParser
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

import pyarrow as pa

from rulec.backends.sql.dialects import DIALECTS
from rulec.core.extras import extra_module
from rulec.engines.base import Engine, ScanEngine

_CONNECT_SECONDS = 15
_ROWS_AT_ONCE = 20_000
_METHOD_LIMIT, _MOST_COMPILED_BYTES = "spark.sql.codegen.hugeMethodLimit", 8000
# By the types' fixed numbers. Any other type is read as text, but for bytes, JSON, times of day and intervals.
_POSTGRES_TYPES = {
    16: pa.bool_(),
    **dict.fromkeys((20, 21, 23), pa.int64()),
    **dict.fromkeys((700, 701, 1700), pa.float64()),
    **dict.fromkeys((1082, 1114, 1184), pa.date32()),
    **dict.fromkeys((17, 114, 1083, 1186, 1266, 3802), pa.binary()),
}


def passwords_in(url: str) -> list[str]:
    """As typed and as decoded. A password with a bare @ or / in it is split by the drivers, so its pieces count too."""
    found = re.findall(r"^[^:]*://[^:/]*:(.*)@", url, re.DOTALL) + re.findall(r"(?:password|token)=([^&;]*)", url)
    pieces = [piece for each in found for piece in re.split(r"[@/:?#]", each) if piece != each]
    return sorted({form for each in found + pieces for form in (each, unquote(each)) if form}, key=len, reverse=True)


class Postgres(ScanEngine):
    """Given the user's own connection in place of a URL, it leaves that as it found it."""

    dialect = DIALECTS["postgres"]
    chance = "(hashint8extended(row_number() OVER (), {seed}) & 4294967295) / CAST(4294967296 AS double precision)"

    def __init__(self, given: Any) -> None:
        self._psycopg, self._cleanup = extra_module("psycopg", "postgres"), ExitStack()
        self.connection = given
        if isinstance(given, str):
            self.secrets = passwords_in(given)
            try:
                self.connection = self._psycopg.connect(given, connect_timeout=_CONNECT_SECONDS, client_encoding="UTF8")
            except (self._psycopg.Error, ValueError) as error:
                raise self.failure("could not be reached", error) from None
            self._cleanup.callback(self.connection.close)
        with self.querying():
            is_idle = self.connection.info.transaction_status.name == "IDLE"
            if given is self.connection:
                self._cleanup.enter_context(self.connection.transaction(force_rollback=True))
            # One read-only transaction, so that every query sees the same rows.
            self._executed(f"SET TRANSACTION {'ISOLATION LEVEL REPEATABLE READ, ' if is_idle else ''}READ ONLY")
            # Compiling a long CASE takes far longer than running it. Floats are fetched with all their digits.
            self._executed(
                "SET LOCAL jit = off; SET LOCAL extra_float_digits = 3; SET LOCAL synchronize_seqscans = off"
            )

    def close(self) -> None:
        self._cleanup.close()

    @property
    def is_lost(self) -> bool:
        return bool(self.connection.closed)

    def _executed(self, sql: str) -> Any:
        return self.connection.cursor(row_factory=self._psycopg.rows.tuple_row).execute(sql)

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return list(self._executed(sql))

    def _arrow(self, sql: str) -> pa.Table:
        cursor, pieces = self._executed(sql), []
        schema = pa.schema(
            [(each.name, _POSTGRES_TYPES.get(each.type_code, pa.string())) for each in cursor.description]
        )
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            pieces.append(pa.record_batch(list(map(list, zip(*rows, strict=True))), schema=schema))
        return pa.Table.from_batches(pieces, schema)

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
            self.connection = pymysql.connect(**connection_settings(url, _CONNECT_SECONDS))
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


class Spark(ScanEngine):
    """`master` is where to run; without one, the session that is already there, or a local one."""

    dialect = DIALECTS["spark"]

    unnest, chance = "explode(array({}))", "rand({seed})"
    numbered = "posexplode(array({amounts})) AS (slot, amount)"

    def __init__(self, master: str = "", borrowed: Any = None) -> None:
        sessions = extra_module("pyspark.sql", "spark").SparkSession
        self._refusal = extra_module("pyspark.errors", "spark").AnalysisException
        self._is_ours = sessions.getActiveSession() is None and borrowed is None
        builder = sessions.builder.config("spark.ui.showConsoleProgress", "false")
        try:
            self.session = borrowed or (builder.master(master) if master else builder).getOrCreate()
        except Exception as error:  # Anything from a missing Java to a refused connection.
            raise self.failure("could not be started", error) from None

    def close(self) -> None:
        if self._is_ours:
            self.session.stop()

    def _fetch(self, sql: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.session.sql(sql).collect()]

    def _arrow(self, sql: str) -> pa.Table:
        with self._compiling():
            return self.session.sql(sql).toArrow()

    @contextmanager
    def _compiling(self) -> Iterator[None]:
        """Spark makes one Java method of a stage, and the JVM only interprets a long one. With this limit, it makes
        several in that case. A limit that the user has set stands."""
        with ExitStack() as undo:
            with suppress(self._refusal):  # A hosted service may lock its settings.
                if self.session.conf.get(_METHOD_LIMIT, None) is None:
                    self.session.conf.set(_METHOD_LIMIT, _MOST_COMPILED_BYTES)
                    undo.callback(self.session.conf.unset, _METHOD_LIMIT)
            yield

    def column_types(self, table: str) -> dict[str, str]:
        described = self.fetch(f"DESCRIBE TABLE {table}")
        return {name: stored for name, stored, _ in described if name and not name.startswith("# ")}


_SWITCHES = ("ssl", "ssl_disabled", "ssl_verify_cert", "ssl_verify_identity", "autocommit", "binary_prefix",
             "compress", "defer_connect", "local_infile", "named_pipe", "use_unicode")  # fmt: skip
_SECONDS = ("connect_timeout", "read_timeout", "write_timeout")
_INTEGERS = ("port", "client_flag", "max_allowed_packet")
_SWITCH_WORDS = {**ConfigParser.BOOLEAN_STATES, "required": True, "optional": True, "none": False}


def connection_settings(url: str, connect_seconds: int) -> dict[str, Any]:
    parts = urlsplit(url)
    named = {"user": parts.username, "password": parts.password, "database": parts.path[1:]}
    settings: dict[str, Any] = {"host": parts.hostname, "port": parts.port, "connect_timeout": connect_seconds}
    settings |= {name: unquote(value) for name, value in named.items() if value}
    settings |= {name: _typed(name, value) for name, value in parse_qsl(parts.query)}
    if settings.get("ssl"):  # The driver takes a mapping, and requires TLS unless it is empty.
        settings["ssl"] = {"check_hostname": False}
    # Any other character set could change the text that is being compared.
    return settings | {"charset": "utf8mb4", "password": settings.get("password", "").encode()}


def _typed(name: str, value: str) -> object:
    try:
        if name in _SWITCHES:
            return _SWITCH_WORDS[value.lower()]
        return float(value) if name in _SECONDS else int(value) if name in _INTEGERS else value
    except (KeyError, ValueError):
        wanted = "true or false" if name in _SWITCHES else "a number"
        raise ValueError(f"the URL's option {name} takes {wanted}.") from None
