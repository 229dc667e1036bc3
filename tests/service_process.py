"""`sidecar serve` as a process of its own, on a free loopback port."""

import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

import httpx


@dataclass
class Service:
    url: str
    process: subprocess.Popen
    folder: Path
    log: Path
    http: httpx.Client

    def finished(self, job):
        def ended():
            now = self.http.get(f"/_sidecar/jobs/{job['id']}").json()
            return now["status"] != "running" and now

        return eventually(ended)


def eventually(check, seconds=90):
    """The first true value that `check` gives."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


@contextmanager
def running_service(folder, *arguments, **variables):
    """Serves the sidecar.toml in `folder`, with no SIDECAR_* variables but those given."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SIDECAR_")}
    command = [sys.executable, "-m", "sidecar", "serve", "--port", "0", *arguments]
    with NamedTemporaryFile() as output:
        log = Path(output.name)
        process = subprocess.Popen(command, cwd=folder, env=environment | variables, stderr=output)

        def address():
            assert process.poll() is None, log.read_text()
            return re.search(r"listening on (\S+)\n", log.read_text())

        try:
            url = eventually(address)[1]
            with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
                http.get("/_sidecar/health").raise_for_status()
                yield Service(url, process, Path(folder), log, http)
        finally:
            process.kill()
            process.wait()
