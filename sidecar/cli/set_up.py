"""The commands that set a project up."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sidecar.cli import options
from sidecar.cli.command import TEXT, command
from sidecar.cli.options import CONFIG, COUNT, OUTPUT, Setting, argument, flag, option, path
from sidecar.cli.streams import show
from sidecar.reports.blocks import Report

if TYPE_CHECKING:
    from sidecar.project.project import Project


@command(
    option("--index", "Index, alias or pattern. Default: the only index."),
    path("--judgments", "Judgments file."),
    path("--queries", "Queries file."),
    path("--config -c", "Settings file to write.", default="sidecar.toml"),
    flag("--replace", "Overwrite the settings and the template."),
    options.URL,
    Setting("cluster.cloud_id", option("--cloud-id", "Elastic Cloud id, in place of --url.")),
    Setting("cluster.ca_file", path("--ca-file", "Certificate of the cluster's authority.")),
    Setting("cluster.fingerprint", option("--fingerprint", "SHA-256 fingerprint of a certificate.")),
)
def init(
    project: "Project",
    index: str | None,
    judgments: Path | None,
    queries: Path | None,
    config: Path,
    replace: bool,
) -> None:
    """Write working settings and a template for an existing index."""
    from sidecar.project.init import init

    template = init(project.cluster(), index, config, judgments=judgments, queries=queries, replace=replace)
    show(f"Wrote {config} and {template}.\n")
    show(f"Put your application's request in {template}, then run `sidecar doctor`.\n")


@command(
    argument("systems", "Default: every system.", nargs=-1), *options.SOURCES, CONFIG, OUTPUT, formats=TEXT
)
def doctor(project: "Project", systems: Sequence[str]) -> Report:
    """Check the connection, privileges, fields, templates, term vectors and judged documents."""
    from sidecar.project.doctor import doctor
    from sidecar.project.findings import FindingsReport

    return FindingsReport(doctor(project, systems))


@command(
    argument("source", "A BEIR folder, or a JSON, JSON Lines or CSV file of documents.", type=Path),
    option("--index", "Name of the new index.", required=True),
    flag("--replace", "Delete an index of that name first."),
    option("--shards", "Number of primary shards.", type=COUNT, default=1),
    options.URL,
    options.ENCODING,
    CONFIG,
)
def load(project: "Project", source: Path, index: str, replace: bool, shards: int) -> None:
    """Index a collection, for trials and tests."""
    from sidecar.sandbox.load import load

    files = project.settings.files
    count = load(project.cluster(), source, index, replace=replace, shards=shards, options=files)
    show(f"Loaded {count:,} documents into {index}.\n")
