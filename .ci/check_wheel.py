"""Check that the wheel is whole, and that the main job runs from it without the checkout or any extra."""

import json
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from sidecar.sandbox.engine import throwaway_engine

CHECKOUT = Path(__file__).resolve().parent.parent


def run(*command, cwd=CHECKOUT):
    return subprocess.run(command, cwd=cwd, check=True, text=True, stdout=subprocess.PIPE).stdout


def missing_from(wheel):
    tracked = run("git", "ls-files", "sidecar", "mappings").splitlines()
    expected = {path if path.startswith("sidecar/") else f"sidecar/{path}" for path in tracked}
    with ZipFile(wheel) as archive:
        return sorted(expected - set(archive.namelist()))


def check(folder):
    run(sys.executable, "-m", "build", "--outdir", folder)
    (wheel,) = folder.glob("*.whl")
    if missing := missing_from(wheel):
        sys.exit(f"the wheel lacks {', '.join(missing)}")

    venv.create(folder / "env", with_pip=True, symlinks=True)
    run(folder / "env/bin/pip", "install", "--quiet", "--constraint", "constraints.txt", wheel)
    sidecar = folder / "env/bin/sidecar"
    run(sidecar, "--help", cwd=folder)
    with throwaway_engine() as engine:
        run(sidecar, "demo", "--url", engine.url, "--index", "sidecar-wheel-check", "--replace", cwd=folder)
        result = json.loads(run(sidecar, "evaluate", "--format", "json", cwd=folder / "sidecar-demo"))
    score = result["systems"]["production"]["mean"]["nDCG@10"]
    if not (score > 0 and (folder / "sidecar-demo/demo-report/index.html").is_file()):
        sys.exit("the demo ran from the wheel, but found nothing or left no report")
    print(f"{wheel.name} is whole, and scores nDCG@10 {score:.4f} on the sample data")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        check(Path(scratch))
