"""How long `rulec lsp` takes to answer a real client, on 200 rules.

python -m benchmarks.editor
"""

import tempfile
import time
from pathlib import Path

import numpy as np

from tests.support.editor import Editor, hard_policy

ROUNDS = 7


def clocks(editor):
    """Seconds on the wall, and of the processor in the server's main thread, which other jobs do not stretch."""
    nanoseconds = Path(f"/proc/{editor.client._server.pid}/schedstat").read_text().split()[0]
    return np.array([time.perf_counter(), int(nanoseconds) / 1e9])


def main():
    editor, text = Editor(), hard_policy(20)
    broken = text.replace("OTHERWISE", "IF \nOTHERWISE")
    editor.open(Path(tempfile.gettempdir(), "unsaved.rules"), text)
    jobs = {
        "an error": (broken, editor.diagnostics),
        "completion": (broken, lambda: editor.complete(broken[: broken.rindex("IF ") + 3])),
        "hover": (text, lambda: editor.hover("OTHERWISE")),
        "fixes": (text, lambda: editor.fixes("OTHERWISE")),
        "formatting": (text, editor.formatted),
        "first findings": (text, editor.diagnostics),
    }
    print("Median milliseconds from an edit to the answer, while a search runs:")
    for name, (typed, ask) in jobs.items():
        taken = []
        for _ in range(ROUNDS):
            editor.type(text)
            editor.diagnostics()
            started = clocks(editor)
            editor.type(typed)
            ask()
            taken.append(clocks(editor) - started)
        wall, processor = 1000 * np.median(taken, axis=0)
        print(f"  {name:15} {wall:4.0f}, of which the processor {processor:4.0f}", flush=True)
    editor.quit()


if __name__ == "__main__":
    main()
