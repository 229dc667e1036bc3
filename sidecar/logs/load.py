"""Reading the interaction logs that the settings or the options name."""

import logging
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING

from sidecar.errors import InputError, SettingsError
from sidecar.formats.tables.options import FileOptions
from sidecar.logs.reading import ubi
from sidecar.logs.reading.reader import LogReader
from sidecar.logs.reading.times import parse_moment
from sidecar.logs.sessions.log import Log
from sidecar.logs.settings import LogSettings

if TYPE_CHECKING:
    from sidecar.cluster.transport.client import Cluster

EVENTS_STRAY = timedelta(hours=6)
"""How far outside the window the events of a search inside it are looked for."""


def read_log(settings: LogSettings, options: FileOptions, connect: "Callable[[], Cluster]") -> Log:
    """The searches within the time window, less those that are private."""
    if not (settings.files or settings.indices):
        raise SettingsError("no log is named: give a file, or set `logs.files` or `logs.indices`")
    since, until = (parse_moment(text) if text else None for text in (settings.since, settings.until))
    reader = LogReader(settings)
    for path in dict.fromkeys(settings.files):
        reader.add_file(path, options)
    for index in dict.fromkeys(settings.indices):
        from sidecar.logs.reading.ubi_index import read_records

        window = since and since - EVENTS_STRAY, until and until + EVENTS_STRAY
        reader.add_ubi(read_records(connect(), index, ubi.FIELDS, *window))
    log = reader.finish().between(since, until).with_clean_queries(keep_private=settings.keep_private)
    skipped = [f"{count:,} {reason}" for reason, count in log.skipped.most_common()]
    if log.searches.is_empty():
        raise InputError(f"the log has no search that can be used ({'; '.join(skipped) or 'it is empty'})")
    for what in skipped:
        logging.getLogger(__name__).info("skipped %s", what)
    return log
