"""A Trino server with the memory connector, on loopback, from conda-forge's `trino-server`."""

import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from rulec.backends.sql.dialects import DIALECTS
from rulec.engines.base import Engine


class Trino(Engine):
    dialect = DIALECTS["trino"]

    def __init__(self, port):
        from trino.dbapi import connect

        self.connection = connect(host="127.0.0.1", port=port, user="owner", catalog="memory", schema="default")

    def close(self):
        self.connection.close()

    def _fetch(self, sql):
        return list(map(tuple, self.connection.cursor().execute(sql).fetchall()))

    def column_types(self, table):
        return {name: stored for name, stored, *_ in self.fetch(f"DESCRIBE {table}")}


def _configure(folder, home, port):
    """Every limit keeps its default. Loading only one plugin shortens the start."""
    settings = {
        "node.environment": "trial",
        "node.bind-ip": "127.0.0.1",
        "node.internal-address": "127.0.0.1",
        "http-server.http.port": port,
        "http-server.log.enabled": "false",
        "discovery.uri": f"http://127.0.0.1:{port}",
        "plugin.dir": folder / "plugin",
    }
    (folder / "plugin").mkdir()
    (folder / "plugin" / "memory").symlink_to(home / "plugin" / "memory")
    (folder / "etc" / "catalog").mkdir(parents=True)
    (folder / "etc" / "catalog" / "memory.properties").write_text("connector.name=memory\n")
    (folder / "config.properties").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))


@contextmanager
def trino(launcher, folder):
    prefix, folder = Path(launcher).parents[1], Path(folder)
    home = prefix / "opt" / "trino-server"
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    _configure(folder, home, port)
    java = [prefix / "bin" / "java", "-Xmx3G", "-XX:TieredStopAtLevel=1", "-Djdk.attach.allowAttachSelf=true"]
    command = [*java, "-cp", f"{home}/lib/*", "-Dconfig=config.properties", "io.trino.server.TrinoServer"]
    log = folder / "log"
    with log.open("w") as output, subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as server:
        try:
            while "SERVER STARTED" not in log.read_text():
                assert server.poll() is None, log.read_text()[-3000:]
                time.sleep(0.5)
            with Trino(port) as engine:
                yield engine
        finally:
            server.kill()
