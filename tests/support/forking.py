"""Runs the command in a process of its own, forked from one that has done the slow imports."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        __name__,
        "pandas",
        "scipy.stats",
        "rulec.api",
        "rulec.fit.pipeline",
        "rulec.fit.revision",
        "rulec.audit.commands",
        "rulec.cli.commands",
    ]
)


def _main(arguments, folder, environment, streams):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        os.dup2(os.open(streams / name, os.O_RDWR), number)
    sys.stdin, sys.argv = os.fdopen(0, encoding="utf-8"), ["rulec", *arguments]
    from rulec.cli.main import main

    main()


def run_forked(arguments, folder, stdin=None):
    with tempfile.TemporaryDirectory() as scratch:
        streams = Path(scratch)
        for name, text in (("stdin", stdin or ""), ("stdout", ""), ("stderr", "")):
            (streams / name).write_text(text, encoding="utf-8")
        process = _CONTEXT.Process(target=_main, args=(arguments, folder, dict(os.environ), streams))
        process.start()
        process.join()
        printed = ((streams / name).read_text(encoding="utf-8") for name in ("stdout", "stderr"))
        return subprocess.CompletedProcess(arguments, process.exitcode, *printed)
