"""The command that an editor starts."""

from typing import Annotated

from typer import Option

from rulec.core.extras import extra_module


def lsp(
    stdio: Annotated[bool, Option("--stdio", help="Changes nothing. Some editors pass it.")] = True,
) -> None:
    """Serve an editor: findings, fixes, completion and evidence."""
    extra_module("pygls", "lsp")
    from rulec.lsp.server import server

    server.serve()
