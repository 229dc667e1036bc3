"""No report of an earlier run stays in place when a command fails, and no input is replaced by one."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from click import ClickException
from click.exceptions import Exit

from sidecar.cli.output import Outputs, emit
from sidecar.errors import SidecarError
from sidecar.formats.io.guard import protect
from sidecar.formats.io.text import read_text
from sidecar.masking import masked

WRITTEN = ("output", "report", "unjudged", "synonyms", "disputes", "export")


@contextmanager
def replacing_stale_reports(
    command: str | None, outputs: Outputs, arguments: Mapping[str, Any]
) -> Iterator[None]:
    """If the block fails, each earlier report is replaced by one that says so."""
    try:
        yield
    except Exit:
        raise
    except BaseException as error:
        if stale := outputs.stale:
            from sidecar.reports.failure import FailureReport

            _protect_inputs(arguments)
            failure = FailureReport(command or "", _cause(error), datetime.now(UTC))
            for format, path in stale:
                with suppress(SidecarError):
                    emit(failure, format, path)
        raise


def protect_arguments(arguments: Mapping[str, Any]) -> None:
    """Protect the files that a command was given, before it has read them."""
    for name, value in arguments.items():
        if value and name not in WRITTEN:
            for path in value if isinstance(value, tuple) else [value]:
                protect(Path(str(path)))


def _cause(error: BaseException) -> str:
    if isinstance(error, SidecarError):
        return str(error)
    if isinstance(error, ClickException):
        return masked(error.format_message())
    return "it was interrupted" if isinstance(error, KeyboardInterrupt) else "see its messages for the cause"


def _protect_inputs(arguments: Mapping[str, Any]) -> None:
    """The command may have failed before it could read the settings."""
    protect_arguments(arguments)
    settings = Path(arguments.get("config") or "sidecar.toml")
    with suppress(SidecarError):
        for quoted in re.findall(r"""["']([^"'\n]+)["']""", read_text(settings)):
            protect(settings.parent / quoted)
