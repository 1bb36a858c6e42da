"""The language server: what the parser, `check` and `fmt` know, in an editor."""
