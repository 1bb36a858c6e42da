"""The workbench's routes, the guard on them, and their server on the loopback interface."""

import logging
import secrets
import socket
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urlencode

from flask import Flask, abort, redirect, request
from werkzeug import Response
from werkzeug.serving import make_server

from rulec.backends.registry import BACKENDS
from rulec.backends.render import environment
from rulec.backends.sql.dialects import DIALECTS, dialect_named
from rulec.backends.sql.writer import SqlOptions, to_sql
from rulec.core.errors import RulecError, counted, require_choice
from rulec.core.layout import cell_text, percent
from rulec.dsl.evidence import Evidence, to_json
from rulec.dsl.file_printer import plain_text, to_dsl
from rulec.dsl.printer import spell_rule, spell_value
from rulec.evaluate.coverage_text import coverage_cells, coverage_header, coverage_legend
from rulec.workbench import bars
from rulec.workbench.bench import Bench, outdated
from rulec.workbench.steps import MOVES, Erasure, erased, stepped
from rulec.workbench.views import RANKINGS, View, place_text

# Okabe and Ito's, which colour-blind readers can tell apart. Further classes get them again, paler.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#333333")
_OPACITIES = ("ff", "88", "44")
_PANES = ("groups", "preview", "rules", "stage")  # The page asks for these apart.
_HELPERS = {
    "rankings": RANKINGS,
    "dialects": DIALECTS,
    "width": bars.WIDTH,
    "height": bars.HEIGHT,
    "place_text": place_text,
    "plain_text": plain_text,
    "spell": spell_value,
    "number": cell_text,
    "counted": counted,
    "percent": percent,
    "coverage_header": coverage_header,
    "coverage_cells": coverage_cells,
    "coverage_legend": coverage_legend,
    "spell_rule": spell_rule,
}
_HOST = "127.0.0.1"


def create_app(bench: Bench, token: str, port: int) -> Flask:
    app, pages = Flask(__name__, static_folder=None), _Pages(bench, token)
    hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
    app.config["MAX_CONTENT_LENGTH"] = 1 << 20

    @app.before_request
    def guard() -> None:
        """The Host stops a name that was pointed at this machine, and the Origin another site's page."""
        host = request.headers.get("Host")
        is_ours = host in hosts and request.headers.get("Origin") in (None, f"http://{host}")
        if not (is_ours and secrets.compare_digest(request.args.get("token", "").encode(), token.encode())):
            abort(403, "Open the address that rulec workbench printed, with its token.")

    app.before_request(bench.catch_up)

    @app.after_request
    def harden(response: Response) -> Response:
        own = f"'nonce-{pages.nonce}'"
        response.headers["Content-Security-Policy"] = (
            f"default-src 'none'; style-src {own}; script-src {own}; img-src data:; connect-src 'self'; "
            "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
        )
        response.headers.update(
            {"Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff", "Cache-Control": "no-store"}
        )
        return response

    app.add_url_rule("/", "page", partial(pages.show, "page"))
    for pane in _PANES:
        app.add_url_rule(f"/{pane}", pane, partial(pages.show, pane))
    app.add_url_rule("/step", "step", pages.step, methods=["POST"])
    app.add_url_rule("/download", "download", pages.download)
    app.register_error_handler(RulecError, pages.refusal)
    return app


class _Pages:
    def __init__(self, bench: Bench, token: str) -> None:
        self.bench, self.token, self.nonce = bench, token, secrets.token_urlsafe()
        self._look = environment("rulec.audit.report").get_template("look.css").render()

    def _view(self) -> View:
        return View(self.bench.draft, request.values.to_dict())

    def _link(self, view: View, path: str = "/", **changed: Any) -> str:
        settings = {"node": place_text(view.place), "rank": view.rank, "rules": "pruned" if view.prune else "exact"}
        return f"{path}?{urlencode({'token': self.token} | settings | changed)}"

    def show(self, template: str, problem: str | None = None, erasure: Erasure | None = None) -> str:
        view, count = self._view(), len(_COLOURS)
        positions = range(len(view.schema.classes))
        page = environment("rulec.workbench").get_template(f"{template}.html.j2")
        return page.render(
            _HELPERS,
            view=view,
            bench=self.bench,
            problem=problem,
            erasure=erasure,
            link=partial(self._link, view),
            nonce=self.nonce,
            look=self._look,
            classes=list(map(spell_value, view.schema.classes)),
            colours=[_COLOURS[each % count] + _OPACITIES[each // count % len(_OPACITIES)] for each in positions],
        )

    def refusal(self, error: RulecError) -> tuple[str, int]:
        return self.show("problem" if request.endpoint in _PANES else "page", str(error)), 400

    def step(self) -> Response | str:
        """A form that sends `ask` gets a question back, if its step would erase any work without `consent`."""
        view, action = self._view(), request.form.get("action", "")
        if request.form.get("version") != str(view.draft.work.version):
            raise outdated()
        if "ask" in request.form and (erasure := erased(view, action)) and request.args.get("consent") != erasure.key:
            return self.show("page", erasure=erasure)
        try:
            self.bench.take(stepped(view, action, self.bench.report), view.draft.work)
        finally:
            self.bench.stage = ""
        is_unsplit = action == "finish" and not self.bench.draft.choice(view.place).column
        address = self._link(view, unsplit=1) if is_unsplit else self._link(view)
        return redirect(f"{address}#{action if action in MOVES else 'node'}", 303)

    def download(self) -> Response:
        view, form = self._view(), request.args.get("form", "")
        if request.args.get("version") not in (None, str(view.draft.work.version)):
            raise outdated()
        rules = self.bench.policy(view.draft, prune=view.prune).rules
        writers: dict[str, Callable[[], str]] = {
            "rules": lambda: to_dsl(rules),
            "evidence.json": lambda: to_json(Evidence.of(rules)),
            "py": lambda: BACKENDS["python"].render(rules),
            "sql": lambda: to_sql(rules, dialect_named(request.args.get("dialect", "")), SqlOptions()) + "\n",
        }
        require_choice("form", form, writers)
        headers = {"Content-Disposition": f"attachment; filename=policy.{form}"}
        return Response(writers[form](), headers=headers, content_type="text/plain; charset=utf-8")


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
