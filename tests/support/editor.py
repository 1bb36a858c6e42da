"""An editor with one file open, on pytest-lsp's client and a real `rulec lsp`."""

import asyncio
import random
import re
import sys

from lsprotocol import types
from pytest_lsp import ClientServerConfig, client_capabilities

_PATIENCE = 60


def hard_policy(assertions):
    """200 random rules, which overlap in every way."""
    draw = random.Random(0)
    lines = ["TARGET y IN (a, b)", *(f"INPUT x{at} NUMBER" for at in range(20))]
    for _ in range(200):
        tests = (f"x{at} {draw.choice('<>')} {draw.randrange(30, 70)}" for at in draw.sample(range(20), 4))
        lines.append(f"IF {' AND '.join(tests)} THEN y = {draw.choice('ab')}")
    return "\n".join([*lines, "OTHERWISE y = a", *(f"ASSERT MORE x{at} KEEPS a" for at in range(assertions)), ""])


class Editor:
    def __init__(self):
        self._runner, self.version, self.uri = asyncio.Runner(), 0, None
        self.client = self._runner.run(ClientServerConfig([sys.executable, "-m", "rulec", "lsp"]).start())
        self._published = None
        receive = self.client.protocol.fm.features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS]

        def keep(params):
            self._published = params
            receive(params)

        self.client.protocol.fm.features[types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = keep
        self._ask(self.client.initialize_session, types.InitializeParams(client_capabilities("visual-studio-code")))

    def _ask(self, method, *params):
        async def asking():
            return await asyncio.wait_for(method(*params), _PATIENCE)

        return self._runner.run(asking())

    def _tell(self, method, params):
        async def telling():
            method(params)
            await asyncio.sleep(0)

        self._runner.run(telling())

    def quit(self):
        self._ask(self.client.shutdown_session)
        self._ask(self.client.stop)
        self._runner.close()

    @property
    def _file(self):
        return types.TextDocumentIdentifier(self.uri)

    def open(self, path, text=None):
        if self.uri:
            self._tell(self.client.text_document_did_close, types.DidCloseTextDocumentParams(self._file))
        self.uri, self.version = path.as_uri(), self.version + 1
        self.text = path.read_text(encoding="utf-8") if text is None else text
        item = types.TextDocumentItem(self.uri, "rulec", self.version, self.text)
        self._tell(self.client.text_document_did_open, types.DidOpenTextDocumentParams(item))

    def type(self, text):
        self.text, self.version = text, self.version + 1
        file = types.VersionedTextDocumentIdentifier(self.version, self.uri)
        changes = [types.TextDocumentContentChangeWholeDocument(text)]
        self._tell(self.client.text_document_did_change, types.DidChangeTextDocumentParams(file, changes))

    def save(self):
        self._tell(self.client.text_document_did_save, types.DidSaveTextDocumentParams(self._file))

    def diagnostics(self, code=None):
        """The first for the text as it stands, or the first that have this code."""

        async def waiting():
            while True:
                last = self._published
                if last and last.version == self.version and code in (None, *(each.code for each in last.diagnostics)):
                    return list(last.diagnostics)
                await self.client.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)

        return self._ask(waiting)

    def after(self, words):
        """The position where these words end, in UTF-16."""
        lines = self.text[: self.text.index(words) + len(words)].split("\n")
        return types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)

    def _offset(self, position):
        start = [0, *(each.end() for each in re.finditer("\n", self.text))][position.line]
        return start + len(self.text[start:].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le"))

    def within(self, span):
        return self.text[self._offset(span.start) : self._offset(span.end)]

    def edited(self, edit):
        return self.text[: self._offset(edit.range.start)] + edit.new_text + self.text[self._offset(edit.range.end) :]

    def hover(self, words):
        found = self._ask(self.client.text_document_hover_async, types.HoverParams(self._file, self.after(words)))
        return found and found.contents.value

    def complete(self, words):
        params = types.CompletionParams(self._file, self.after(words))
        return self._ask(self.client.text_document_completion_async, params)

    def fixes(self, words):
        """The text after each, by its title."""
        place = types.Range(self.after(words), self.after(words))
        params = types.CodeActionParams(self._file, place, types.CodeActionContext([]))
        actions = self._ask(self.client.text_document_code_action_async, params)
        return {each.title: self.edited(*each.edit.changes[self.uri]) for each in actions}

    def formatted(self):
        params = types.DocumentFormattingParams(self._file, types.FormattingOptions(2, True))
        edits = self._ask(self.client.text_document_formatting_async, params)
        return self.edited(*edits) if edits else self.text
