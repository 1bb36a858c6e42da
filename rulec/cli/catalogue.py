"""Every command, a row each, in the order that the help lists them."""

from typing import NamedTuple


class Entry(NamedTuple):
    """Only the module of the command that is called is loaded, which keeps a small job quick.

    `usual` are the options that -h shows, if not all.
    """

    job: str
    module: str
    function: str
    examples: tuple[str, ...]
    usual: tuple[str, ...] = ()


_MAKE, _REVIEW, _DEPLOY, _USE = "Make rules", "Review and sign off", "Deploy", "Use and watch"

COMMANDS = {
    "learn": Entry(
        _MAKE, "fit_commands", "learn",
        (
            "loans.csv --target outcome --cv 5 -o policy.rules",
            "loans.csv --target outcome --rank bad --budget 0.1 -o risk.rules",
        ),
        (
            "--target", "--output", "--ignore", "--categorical", "--cv", "--max-rules", "--brevity", "--cost", "--rank",
            "--budget", "--assert", "--let", "--report",
        ),
    ),
    "import": Entry(
        _MAKE, "fit_commands", "import_model",
        (
            "model.json --data loans.csv --target outcome -o policy.rules",
            "inherited.sql --dialect postgres -o policy.rules",
            "table.xlsx -o policy.rules",
        ),
        ("--output", "--data", "--target", "--dialect", "--otherwise", "--class", "--allow-pickle", "--max-rules"),
    ),
    "prune": Entry(
        _MAKE, "fit_commands", "prune",
        ("policy.rules loans.csv --max-rules 5 -o short.rules", "policy.rules loans.csv --refresh -o policy.rules"),
        ("--output", "--target", "--refresh", "--max-rules", "--brevity", "--cost", "--trace"),
    ),
    "refit": Entry(_MAKE, "fit_commands", "refit", ("policy.rules new.csv --max-change 0.02 -o proposed.rules",)),
    "workbench": Entry(_MAKE, "workbench", "workbench", ("loans.csv --target outcome",)),
    "lsp": Entry(_MAKE, "lsp", "lsp", ("--stdio",)),
    "check": Entry(
        _REVIEW, "check_command", "check",
        ("policy.rules loans.csv --protected sex", "policies/ --format github", "models/ --dialect snowflake"),
    ),
    "test": Entry(_REVIEW, "test_command", "run_tests", ("policy.rules cases.csv", "policies/")),
    "diff": Entry(
        _REVIEW, "diff_commands", "diff",
        ("signed.rules proposed.rules --data loans.csv", "--base origin/main policies/ --format markdown"),
    ),
    "explain": Entry(_REVIEW, "audit_commands", "explain", ("policy.rules loans.csv --row 17", "policy.rules age=30")),
    "eval": Entry(_REVIEW, "table_commands", "evaluate", ("policy.rules new.csv --by region",)),
    "report": Entry(_REVIEW, "audit_commands", "report", ("policy.rules new.csv -o report.html",)),
    "fmt": Entry(_REVIEW, "fmt_command", "fmt", ("policy.rules", "--check policies/")),
    "emit": Entry(
        _DEPLOY, "code_commands", "emit",
        ("policy.rules --to sql --dialect postgres --table loans --keep id", "policy.rules --to excel -o policy.xlsx"),
    ),
    "verify": Entry(
        _DEPLOY, "code_commands", "verify",
        ("policy.rules --data loans.csv", "policy.rules --sql deployed.sql --dialect snowflake"),
    ),
    "predict": Entry(_USE, "table_commands", "predict", ("policy.rules new.csv --keep id -o answers.csv",)),
    "monitor": Entry(_USE, "table_commands", "monitor", ("policy.rules new.csv",)),
}  # fmt: skip
