"""OpenSearch nodes as child processes on loopback, with their data in temporary folders."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any, Self

from sidecar.sandbox.install import DEFAULT_VERSION, installed
from sidecar.sandbox.probe import wait_until_ready

# Standard input closes when the parent ends, even by `kill -9`. The node and its folder, $0, then go too.
TIED_TO_PARENT = 'exec 3<&0; (read _ <&3; kill -s KILL $$; sleep 1; rm -rf "$0") & exec "$@" </dev/null 3<&-'


class Node:
    """One node. It keeps its ports and its data from `kill` to the next `start`, until its block ends."""

    def __init__(self, version: str = DEFAULT_VERSION, settings: Mapping[str, str] | None = None) -> None:
        self._prefix = installed(version)
        self._home = self._prefix / "libexec/opensearch"
        self._process: subprocess.Popen[bytes] | None = None
        port, transport_port = _free_port(), _free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.transport_address = f"127.0.0.1:{transport_port}"
        self.name = f"node-{port}"
        self.settings = {
            "node.name": self.name,
            "network.host": "127.0.0.1",
            "http.port": str(port),
            "transport.port": str(transport_port),
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
            **(settings or {}),
        }

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # OpenSearch refuses to run as root, and nobody may be unable to enter root's TMPDIR.
            parent = "/tmp" if os.geteuid() == 0 else None
            self._folder = Path(stack.enter_context(TemporaryDirectory(prefix="sidecar-node-", dir=parent)))
            self._log = stack.enter_context(TemporaryFile())
            self._user = _prepare(self._folder, self._home)
            stack.callback(self.kill)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def start(self) -> None:
        self.launch()
        self.wait()

    def launch(self) -> None:
        settings = {"path.data": self._folder / "data", "path.logs": self._folder / "logs", **self.settings}
        options = [f"-E{name}={value}" for name, value in settings.items()]
        environment = {
            "PATH": os.environ.get("PATH", os.defpath),
            "LC_ALL": "C.UTF-8",
            "OPENSEARCH_JAVA_HOME": str(self._prefix / "lib/jvm"),
            "OPENSEARCH_JAVA_OPTS": os.environ.get("OPENSEARCH_JAVA_OPTS", ""),
            "OPENSEARCH_PATH_CONF": str(self._folder / "config"),
            "OPENSEARCH_TMPDIR": str(self._folder / "tmp"),
        }
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", TIED_TO_PARENT, self._folder, self._home / "bin/opensearch", *options],
            env=environment,
            cwd=self._folder,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **self._user,
        )

    def wait(self, nodes: int = 1) -> None:
        """Return once the node answers as one of at least `nodes`."""
        wait_until_ready(self.url, self._is_alive, self._output, nodes)

    def kill(self) -> None:
        """End the node at once, as a crash would."""
        if self._process is not None:
            with self._process as process, suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            self._process = None

    def _is_alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def _output(self) -> str:
        self._log.seek(0)
        return self._log.read().decode(errors="replace")


@contextmanager
def running_node(version: str = DEFAULT_VERSION, settings: Mapping[str, str] | None = None) -> Iterator[Node]:
    with Node(version, settings) as node:
        node.start()
        yield node


def _prepare(folder: Path, home: Path) -> dict[str, Any]:
    """Lay out a node's folder. Returns the arguments that start a process as the folder's owner."""
    (folder / "tmp").mkdir()
    jvm_options = shutil.copytree(home / "config", folder / "config") / "jvm.options"
    # These would write into the shared installation.
    unwanted = ("gc.log", "HeapDump", "ErrorFile")
    kept = [line for line in jvm_options.read_text().splitlines() if not any(w in line for w in unwanted)]
    jvm_options.write_text("\n".join(kept))
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (*folder.rglob("*"), folder):
        os.chown(path, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
