"""The protocol. Requests are answered from the parse alone, while the search for findings runs beside them."""

import asyncio
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from rulec.core.errors import RulecError, Span
from rulec.core.model import Model
from rulec.dsl.formatter import formatted
from rulec.lsp.completion import completions
from rulec.lsp.document import Document
from rulec.lsp.fixes import fixes
from rulec.lsp.hover import hover
from rulec.lsp.search import Searcher

_PAUSE_SECONDS = 0.02  # Edits that come in a burst are parsed once.
_PATIENCE_SECONDS = 0.06  # A search that ends within this is waited for, so that its findings do not flicker.


class Server(LanguageServer):
    def __init__(self) -> None:
        super().__init__("rulec", version("rulec"), types.TextDocumentSyncKind.Full)
        self.last_valid: dict[str, Model] = {}
        self._documents: dict[str, Document] = {}
        self._reviews: dict[str, asyncio.Task[None]] = {}

    def serve(self) -> None:
        with closing(Searcher()) as self._searcher:
            self.start_io()

    def document(self, uri: str) -> Document:
        if uri not in self._documents:
            text, path = self.workspace.get_text_document(uri).source, to_fs_path(uri)
            self._documents[uri] = Document(text, Path(path) if path else None, self.workspace.position_codec)
        return self._documents[uri]

    def forget(self, uri: str) -> None:
        self._documents.pop(uri, None)
        if review := self._reviews.pop(uri, None):
            review.cancel()

    def review_anew(self, uri: str) -> None:
        self.forget(uri)
        self._reviews[uri] = asyncio.create_task(self._review(uri))

    async def _review(self, uri: str) -> None:
        await asyncio.sleep(_PAUSE_SECONDS)
        document = self.document(uri)
        if parsed := document.parse():
            self.last_valid[uri] = parsed.rules
            meanwhile = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._publish, uri, document)
            try:
                document.findings = await self._searcher.findings(document.source, document.path)
            except RulecError as error:
                document.remarks += (str(error),)
            finally:
                meanwhile.cancel()
        self._publish(uri, document)

    def _publish(self, uri: str, document: Document) -> None:
        edition = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, document.diagnostics(), edition))


server = Server()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: types.DidOpenTextDocumentParams) -> None:
    server.review_anew(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: types.DidChangeTextDocumentParams) -> None:
    server.review_anew(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _evidence_may_have_changed(_: types.DidSaveTextDocumentParams | types.DidChangeWatchedFilesParams) -> None:
    for each in server.workspace.text_documents.values():
        server.review_anew(each.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: types.DidCloseTextDocumentParams) -> None:
    server.forget(params.text_document.uri)
    server.last_valid.pop(params.text_document.uri, None)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def _format(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    document = server.document(params.text_document.uri)
    old = document.source.text
    try:
        new = formatted(parsed) if (parsed := document.parse()) else old
    except RulecError as error:
        server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, str(error)))
        return []
    return [] if new == old else [document.edit(Span(0, len(old)), new)]


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=['"', "`"]))
def _complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    document = server.document(params.text_document.uri)
    return completions(document, document.offset(params.position), server.last_valid.get(params.text_document.uri))


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    """As plain text, since names and categories may hold anything."""
    document = server.document(params.text_document.uri)
    parsed = document.parse()
    if not (parsed and (found := hover(parsed.rules, document.offset(params.position)))):
        return None
    return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, found[0]), document.range(found[1]))


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
def _fix(params: types.CodeActionParams) -> list[types.CodeAction]:
    uri, document = params.text_document.uri, server.document(params.text_document.uri)
    within = Span(document.offset(params.range.start), document.offset(params.range.end))
    return [
        types.CodeAction(
            fix.title,
            types.CodeActionKind.QuickFix,
            edit=types.WorkspaceEdit({uri: [document.edit(fix.span, fix.text)]}),
        )
        for fix in fixes(document, within)
    ]
