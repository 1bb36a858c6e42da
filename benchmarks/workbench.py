"""How soon the workbench answers for a node of the adult table.

python -m benchmarks.workbench DATA_FOLDER
"""

import statistics
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

if __name__ == "__main__":
    table, opener = Path(sys.argv[1], "suite", "adult.csv"), build_opener(ProxyHandler({}))
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--target", "class", "--ignore", "fold", "--holdout", "0", "--state", Path(scratch, "state")]
        with subprocess.Popen(
            [sys.executable, "-m", "rulec", "workbench", table, *options], stdout=subprocess.PIPE
        ) as server:
            address = server.stdout.readline().decode().strip()
            try:
                opener.open(address.replace("/?", "/step?"), b"action=finish&version=0").read()
                for name, query in (
                    ("the root", ""),
                    ("with a split being set up", "&column=0"),
                    ("a child", "&node=0"),
                ):
                    times = timeit.repeat(lambda query=query: opener.open(address + query).read(), number=1, repeat=15)
                    print(
                        f"{name}: median {1000 * statistics.median(times):.0f} ms, slowest {1000 * max(times):.0f} ms"
                    )
            finally:
                server.terminate()
