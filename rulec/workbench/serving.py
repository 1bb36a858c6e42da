"""Serves the workbench on the loopback interface until it is interrupted."""

import logging
import secrets
import socket
from collections.abc import Callable

from werkzeug.serving import make_server

from rulec.core.errors import RulecError
from rulec.workbench.app import create_app
from rulec.workbench.bench import Bench

_HOST = "127.0.0.1"


def serve(bench: Bench, port: int, announce: Callable[[str], None]) -> None:
    """Port 0 is any free one."""
    try:
        listening = socket.create_server((_HOST, port))
    except (OSError, OverflowError) as error:
        raise RulecError(f"Cannot listen on port {port}: {error}. Give another --port, or none.") from None
    with listening:
        port, token = listening.getsockname()[1], secrets.token_urlsafe(24)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log of requests would repeat the token.
        server = make_server(_HOST, port, create_app(bench, token, port), threaded=True, fd=listening.fileno())
        announce(f"http://{_HOST}:{port}/?token={token}")
        server.serve_forever()
