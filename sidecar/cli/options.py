"""The options that several commands share. Each means the same in all of them."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from click import Argument, Choice, Context, IntRange, Option, Parameter, get_current_context

from sidecar.cli.streams import show
from sidecar.errors import SettingsError

COUNT = IntRange(min=1)
SEED = IntRange(min=0)


def option(flags: str, help: str, type: Any = str, metavar: str | None = None, **more: Any) -> Option:
    names = flags.split()
    if not (metavar or isinstance(type, Choice)):
        metavar = names[0].removeprefix("--").upper() if type is str else "N"
    return Option(names, help=help, type=type, metavar=metavar, show_default=True, **more)


def flag(flags: str, help: str, **more: Any) -> Option:
    return Option(flags.split(), help=help, is_flag=True, **more)


def path(flags: str, help: str, metavar: str = "FILE", **more: Any) -> Option:
    return option(flags, help, type=Path, metavar=metavar, **more)


def argument(name: str, help: str, **more: Any) -> Argument:
    return Argument([name], help=help, **more)


def listing(flags: str, help: str, action: Callable[[], None]) -> Option:
    """A flag that shows something and ends the command."""

    def callback(context: Context, _: Parameter, asked: bool) -> None:
        if asked and not context.resilient_parsing:
            action()
            context.exit()

    return flag(flags, help, callback=callback, is_eager=True, expose_value=False)


class Setting:
    """A parameter that takes the place of a `key` of sidecar.toml."""

    def __init__(
        self, key: str, parameter: Option | Argument, parse: Callable[[Any], object] | None = None
    ) -> None:
        self.key = key
        self.parameter = parameter
        self._parse = parse
        # A command's own parameter may have the name of the flag.
        parameter.name = key.replace(".", "__")

    def value(self, given: Any) -> object:
        if self._parse:
            return self._parse(given)
        return list(given) if isinstance(given, tuple) else given


def _pairs(values: Sequence[str]) -> dict[str, str]:
    found = {}
    for value in values:
        key, equals, rest = value.partition("=")
        if not (key and equals and rest):
            raise SettingsError(f"{value!r} needs two parts with = between them")
        found[key.strip()] = rest.strip()
    return found


def _named_grades(values: Sequence[str]) -> dict[str, float]:
    try:
        return {name: float(number) for name, number in _pairs(values).items()}
    except ValueError as error:
        raise SettingsError(f"grades are numbers, as in --grade Exact=2: {error}") from None


# click's own would end in a traceback on a closed pipe.
HELP = listing("--help -h", "Show this help.", lambda: show(get_current_context().get_help() + "\n"))
CONFIG = path("--config -c", "Settings file. Default: ./sidecar.toml.")
OUTPUT = path("--output -o", "Write the result to this file.")
REPORT = path("--report", "Also write the result here. Repeatable.", multiple=True)

URL = Setting("cluster.url", option("--url", "Cluster URL, in place of the one in the settings."))
JUDGMENTS = Setting(
    "judgments", path("--judgments", "Judgments file. Repeatable: the files are merged.", multiple=True)
)
QUERIES = Setting("queries", path("--queries", "Queries file."))
METRICS = Setting(
    "metrics", option("--metric -m", "A metric, such as nDCG@10 or 'AP(rel=2)'. Repeatable.", multiple=True)
)
DEPTH = Setting("depth", option("--depth", "How many results a metric without a cutoff sees.", type=COUNT))
RELEVANT_FROM = Setting(
    "relevant_from", option("--relevant-from", "The lowest relevant grade. Default: 1.", type=float)
)
ENCODING = Setting("files.encoding", option("--encoding", "Encoding of files that are not in UTF-8."))
SOURCES = (URL, JUDGMENTS, QUERIES)
SCORING = (*SOURCES, DEPTH, RELEVANT_FROM, ENCODING)

TRAFFIC = (
    Setting("gate.traffic", path("--traffic", "A weighted sample of real queries, to settle the margin on.")),
    Setting("gate.use_judge", flag("--judge", "Let the model of `[judge]` fill the sheets in this run.")),
)
GATE = (
    Setting("gate.margin", option("--margin", "The largest drop that may pass. Default: 0.01.", type=float)),
    Setting(
        "gate.min_queries",
        option("--min-queries", "The fewest queries that can pass. Default: 20.", type=int),
    ),
    Setting(
        "gate.inconclusive", option("--inconclusive", "Exit 3 (fail) or 0.", type=Choice(["fail", "pass"]))
    ),
    *TRAFFIC,
)

SAVED_RUNS = (
    METRICS,
    DEPTH,
    QUERIES,
    RELEVANT_FROM,
    Setting("collection_size", option("--collection-size", "Number of documents, for Accuracy.", type=int)),
    Setting(
        "preset",
        option("--preset", "Whose conventions the metrics follow.", type=Choice(["trec_eval", "rank_eval"])),
    ),
    Setting("files.format", option("--judgments-format", "Format of the judgments.", metavar="FORMAT")),
    Setting("files.run_format", option("--run-format", "Format of the runs.", metavar="FORMAT")),
)
TABLES = (
    ENCODING,
    Setting("files.sheet", option("--sheet", "The sheet of a workbook to read.", metavar="NAME")),
    Setting(
        "files.columns",
        option(
            "--column", "An unusual column, as grade=Note. Repeatable.", metavar="ROLE=NAME", multiple=True
        ),
        _pairs,
    ),
    Setting(
        "files.grades",
        option("--grade", "A named grade, as Exact=2. Repeatable.", metavar="NAME=NUMBER", multiple=True),
        _named_grades,
    ),
    Setting(
        "files.raters",
        option("--raters", "How to merge raters: mean, median, min, max or quepid.", metavar="RULE"),
    ),
)

LOGS = (
    Setting(
        "logs.files",
        argument(
            "logs",
            "UBI files, or tables of shown results. Default: `[logs]`.",
            type=Path,
            nargs=-1,
            metavar="[LOG]...",
        ),
    ),
    Setting(
        "logs.indices",
        option("--index", "A UBI index to read, such as ubi_queries. Repeatable.", multiple=True),
    ),
    Setting(
        "logs.since", option("--since", "Searches from this date or time, or span before now such as 30d.")
    ),
    Setting("logs.until", option("--until", "Searches before this date or time.")),
    Setting(
        "logs.columns",
        option("--column", "An unusual column. Repeatable.", metavar="ROLE=NAME", multiple=True),
        _pairs,
    ),
    Setting("logs.time_format", option("--time-format", "For times such as 01/02/2026: '%d/%m/%Y'.")),
    Setting(
        "logs.keep_private", flag("--keep-private", "Keep queries like e-mail addresses or phone numbers.")
    ),
    URL,
    ENCODING,
)
