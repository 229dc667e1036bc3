"""OpenSearch or Elasticsearch nodes as child processes on loopback, with their data in temporary folders."""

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

from sidecar.sandbox.install import installed
from sidecar.sandbox.probe import direct_opener, wait_until_ready
from sidecar.sandbox.releases import DEFAULT_VERSION, find_release, java_home

# Standard input closes when the parent ends, even by `kill -9`. The node and its folder, $0, then go too.
TIED_TO_PARENT = 'exec 3<&0; (read _ <&3; kill -s KILL $$; sleep 1; rm -rf "$0") & exec "$@" </dev/null 3<&-'
# Left alone, Elasticsearch takes half of the machine's memory.
HEAP = ("-Xms1g", "-Xmx1g")


class Node:
    """One node. It keeps its ports and its data from `kill` to the next `start`, until its block ends."""

    def __init__(self, version: str = DEFAULT_VERSION, settings: Mapping[str, str] | None = None) -> None:
        release = find_release(version)
        self._product = release.product
        self._prefix = installed(release)
        self._home = self._product.home(self._prefix)
        self._process: subprocess.Popen[bytes] | None = None
        port, transport_port = _free_port(), _free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.opener = direct_opener()
        self.transport_address = f"127.0.0.1:{transport_port}"
        self.name = f"node-{port}"
        self.settings = {
            "node.name": self.name,
            "network.host": "127.0.0.1",
            "http.port": str(port),
            "transport.port": str(transport_port),
            "discovery.type": "single-node",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
            **self._product.settings,
            **(settings or {}),
        }

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # The engine refuses to run as root, and nobody may be unable to enter root's TMPDIR.
            parent = "/tmp" if os.geteuid() == 0 else None
            self._folder = Path(stack.enter_context(TemporaryDirectory(prefix="sidecar-node-", dir=parent)))
            self._log = stack.enter_context(TemporaryFile())
            self.config = self._folder / "config"
            _prepare(self._folder, self._home)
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
        program = self._home / "bin" / self._product.program
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", TIED_TO_PARENT, self._folder, program, *options],
            env=self._environment(),
            cwd=self._folder,
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **_hand_over(self._folder),
        )

    def wait(self, nodes: int = 1) -> None:
        """Return once the node answers as one of at least `nodes`."""
        wait_until_ready(self.url, self.opener, self._is_alive, self._output, nodes)

    def kill(self) -> None:
        """End the node at once, as a crash would."""
        if self._process is not None:
            with self._process as process, suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            self._process = None

    def _environment(self) -> dict[str, str]:
        prefix = self._product.variable_prefix
        return {
            "PATH": os.environ.get("PATH", os.defpath),
            "LC_ALL": "C.UTF-8",
            f"{prefix}_JAVA_HOME": str(java_home(self._prefix)),
            f"{prefix}_JAVA_OPTS": os.environ.get(f"{prefix}_JAVA_OPTS", ""),
            f"{prefix}_PATH_CONF": str(self.config),
            f"{prefix}_TMPDIR": str(self._folder / "tmp"),
        }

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


def _prepare(folder: Path, home: Path) -> None:
    """Lay out a node's folder."""
    (folder / "tmp").mkdir()
    (folder / "logs").mkdir()
    jvm_options = shutil.copytree(home / "config", folder / "config") / "jvm.options"
    # These would write into the shared installation.
    unwanted = ("gc.log", "HeapDump", "ErrorFile")
    kept = [line for line in jvm_options.read_text().splitlines() if not any(w in line for w in unwanted)]
    jvm_options.write_text("\n".join([*kept, *HEAP]))


def _hand_over(folder: Path) -> dict[str, Any]:
    """Give root's folder to nobody. Returns the arguments that start a process as the folder's owner."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    for path in (*folder.rglob("*"), folder):
        os.chown(path, nobody.pw_uid, nobody.pw_gid, follow_symlinks=False)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])
