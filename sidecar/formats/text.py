"""Files as bytes and as text: plain or gzipped, and within the limits on size."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from pathlib import Path

from sidecar.errors import InputError
from sidecar.formats.atomic import replacing

MAX_BYTES = 2 * 1024**3
MAX_EXPANSION = 200
MAX_LINE = 64 * 1024**2
_ALWAYS_ALLOWED = 64 * 1024**2
_SAMPLE = 1024**2
_GZIP = b"\x1f\x8b"


def expansion_limit(packed_size: int) -> int:
    return min(MAX_BYTES, max(_ALWAYS_ALLOWED, MAX_EXPANSION * packed_size))


def too_large(path: Path) -> InputError:
    return InputError(
        f"{path} is over {MAX_BYTES // 1024**3} GiB or unpacks to over {MAX_EXPANSION} times its size: "
        "split or unpack it"
    )


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    except UnicodeError as error:
        raise InputError(f"cannot read {path}: {error}; name its encoding with --encoding") from error


def read_bytes(path: Path) -> bytes:
    with _reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise too_large(path)
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
        limit = expansion_limit(len(data))
        if data.startswith(_GZIP):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
    if len(data) > limit:
        raise too_large(path)
    return data


def _encoding(path: Path, data: bytes, named: str | None) -> str:
    if named:
        try:
            "a".encode(named)
        except LookupError:
            raise InputError(f"{named!r} is not an encoding: name one such as cp1251 or shift_jis") from None
        return named
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100).best()
    if match is None:
        raise InputError(f"{path} is not UTF-8, UTF-16 or Windows-1252: name its encoding with --encoding")
    return match.encoding


def decode(path: Path, data: bytes, encoding: str | None = None) -> str:
    with _reading(path):
        return data.decode(_encoding(path, data, encoding)).removeprefix("\ufeff")


def read_text(path: Path, encoding: str | None = None) -> str:
    return decode(path, read_bytes(path), encoding)


def stream_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file of any size, with their ends. Its start decides the encoding."""
    with _reading(path), path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
        sample = stream.read(_SAMPLE) + stream.readline(MAX_LINE)
        stream.seek(0)
        # A line of UTF-16 ends one byte after its line feed.
        text = io.TextIOWrapper(
            stream, _encoding(path, sample + bytes(len(sample) % 2), encoding), newline=""
        )
        lines = iter(partial(text.readline, MAX_LINE), "")
        for line in chain([next(lines, "").removeprefix("\ufeff")], lines):
            if len(line) == MAX_LINE:
                raise InputError(
                    f"{path} has a line of over {MAX_LINE // 1024**2} MiB: write one record a line"
                )
            yield line


def write_bytes(path: Path, data: bytes) -> None:
    """Write the whole file, gzipped if its name says so."""
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(data, 6, mtime=0) if path.suffix.lower() == ".gz" else data)
