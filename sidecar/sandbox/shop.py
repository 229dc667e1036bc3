"""The sample shop, copied into a folder where a user can go on with it."""

from pathlib import Path

import tomli_w

from sidecar.cluster.transport.settings import public_url
from sidecar.errors import InputError
from sidecar.formats.io.text import write_bytes

SAMPLE = Path(__file__).parent / "sample"
SETTINGS = "sidecar.toml"
# The lines of the settings that the demo wrote last. Those that still stand are the demo's to change.
WRITTEN = ".demo-lines"
SAMPLE_LINES = b'url = "http://localhost:9200"\nindex = "sidecar-demo"\n'


def leave_shop(folder: Path, url: str, index: str) -> None:
    """Add the files that `folder` lacks, and point the settings at the engine unless a user moved them."""
    settings, written = folder / SETTINGS, folder / WRITTEN
    lines = tomli_w.dumps({"url": public_url(url), "index": index}).encode()
    last = written.read_bytes() if settings.exists() else SAMPLE_LINES
    copy_missing(SAMPLE, folder)
    content = settings.read_bytes()
    for old, new in zip(last.splitlines(), lines.splitlines(), strict=True):
        content = content.replace(old, new, 1)
    write_bytes(settings, content)
    write_bytes(written, lines)


def copy_missing(source: Path, folder: Path) -> None:
    for file in filter(Path.is_file, source.rglob("*")):
        target = folder / file.relative_to(source)
        if file.suffix != ".pyc" and not target.exists():
            write_bytes(target, file.read_bytes())


def require_own_folder(folder: Path) -> None:
    """Sample judgments and staged nights must not end up in a real project."""
    if (folder / SETTINGS).exists() and not (folder / WRITTEN).exists():
        raise InputError(f"{folder} has settings that are not the demo's: name another folder with --dir")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make {folder} ({error.strerror}): name another folder with --dir"
        ) from error
