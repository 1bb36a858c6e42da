"""One version of an open file, parsed, and the editor's positions in it."""

from bisect import bisect_right
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from rulec.core.errors import Diagnostic, RulecError, RulesFileError, SourceText, Span, collected_remarks
from rulec.core.findings import Finding
from rulec.dsl.loader import Parsed, parse_beside, parse_source

_SEVERITIES = {"warning": types.DiagnosticSeverity.Warning, "note": types.DiagnosticSeverity.Information}


def parse_unsaved(source: SourceText, path: Path | None) -> Parsed:
    return parse_beside(source, path) if path else parse_source(source)


class Document:
    """It is parsed when that is first needed. The search replaces the parser's `findings` with all of them."""

    def __init__(self, text: str, path: Path | None, codec: PositionCodec) -> None:
        lines = text.replace("\r\n", "\n").replace("\r", "\n")
        lines = " " + lines[1:] if lines.startswith("\ufeff") else lines  # A space keeps the columns.
        self.source = SourceText(path.name if path else "the text", lines, newline="\r\n" if "\r\n" in text else "\n")
        self.path, self.codec = path, codec
        self.errors: tuple[Diagnostic, ...] = ()
        self.remarks: tuple[str, ...] = ()  # About its evidence.
        self.findings: tuple[Finding, ...] = ()
        self._parsed: Parsed | None = None

    def parse(self) -> Parsed | None:
        """None if it has errors."""
        if not (self._parsed or self.errors):
            try:
                with collected_remarks() as remarks:
                    self._parsed = parse_unsaved(self.source, self.path)
                self.remarks, self.findings = tuple(map(str, remarks)), self._parsed.findings
            except RulesFileError as error:
                self.errors = error.diagnostics
            except RulecError as error:
                self.errors = (Diagnostic(self.source, Span(0, 0), str(error), ""),)
        return self._parsed

    def offset(self, position: types.Position) -> int:
        """pygls's own would also end a line at a form feed or U+2028, which no editor does."""
        starts = self.source.line_starts
        if position.line >= len(starts) - 1:
            return len(self.source.text)
        at, units = starts[position.line], 0
        while at < starts[position.line + 1] - 1 and units < position.character:
            units += self.codec.client_num_units(self.source.text[at])
            at += 1
        return at

    def range(self, span: Span) -> types.Range:
        return types.Range(self._position(span.start), self._position(span.end))

    def _position(self, offset: int) -> types.Position:
        line = bisect_right(self.source.line_starts, offset) - 1
        before = self.source.text[self.source.line_starts[line] : offset]
        return types.Position(line, self.codec.client_num_units(before))

    def edit(self, span: Span, text: str) -> types.TextEdit:
        return types.TextEdit(self.range(span), text.replace("\n", self.source.newline))

    def diagnostics(self) -> list[types.Diagnostic]:
        start = self.range(Span(0, 0))
        return [
            *(self._shown(each, types.DiagnosticSeverity.Error) for each in self.errors),
            *(types.Diagnostic(start, each, types.DiagnosticSeverity.Warning, source="rulec") for each in self.remarks),
            *(self._shown(each.diagnostic, _SEVERITIES[each.code.severity], each.code.value) for each in self.findings),
        ]

    def _shown(
        self, found: Diagnostic, severity: types.DiagnosticSeverity, code: str | None = None
    ) -> types.Diagnostic:
        message = f"{found.message}\n{found.help}".rstrip()
        return types.Diagnostic(self.range(found.span), message, severity, code, source="rulec")
