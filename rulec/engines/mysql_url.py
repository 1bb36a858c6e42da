"""A MySQL URL as PyMySQL's arguments. The driver takes any text for true, so each option is given its type."""

from configparser import ConfigParser
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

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
