"""What every command shares: the options that make its project, and the ways to show its report."""

import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, Any

import click
from click import Choice, Context, Option, Parameter
from click.core import ParameterSource

from sidecar.cli import options
from sidecar.cli.options import Setting
from sidecar.cli.output import Outputs
from sidecar.cli.stale import protect_arguments, replacing_stale_reports
from sidecar.cli.streams import flags
from sidecar.errors import after_verdict

if TYPE_CHECKING:
    from sidecar.project.project import Project

TEXT = ("table", "json", "markdown")


class Finished(SystemExit):
    """The end of a command that has shown its report. No other exit may have the code of a regression."""


def command(
    *parameters: Parameter | Setting, formats: Sequence[str] = ()
) -> Callable[[Callable[..., Any]], click.Command]:
    """Make a command of a function that takes a project, and that returns a report if it has `formats`.

    The function gets each parameter but the settings, CONFIG, OUTPUT and REPORT. Without CONFIG, the project
    has no settings but the options.
    """
    return partial(_Command, parameters, formats)


class _Command(click.Command):
    def __init__(
        self, parameters: Sequence[Parameter | Setting], formats: Sequence[str], job: Callable[..., Any]
    ) -> None:
        self._job, self._formats = job, formats
        self._settings = [one for one in parameters if isinstance(one, Setting)]
        params: list[Parameter] = [one.parameter if isinstance(one, Setting) else one for one in parameters]
        shared: list[Parameter] = [
            one for one in params if one in (options.CONFIG, options.OUTPUT, options.REPORT)
        ]
        if formats:
            help = "How to show the result. Default: by the extension of --output, or else table."
            shared.append(options.option("--format", help, type=Choice(formats)))
            params.append(shared[-1])
        shared += [setting.parameter for setting in self._settings]
        self._shared = {one.name for one in shared}
        super().__init__(job.__name__, params=[*params, options.HELP], help=job.__doc__)

    def parse_args(self, ctx: Context, args: list[str]) -> list[str]:
        """A command can fail on its options too. A lenient first reading finds the reports to replace."""
        if ctx.resilient_parsing:
            return super().parse_args(ctx, args)
        lenient = self.make_context(
            self.name, list(args), ctx.parent, resilient_parsing=True, ignore_unknown_options=True
        )
        with replacing_stale_reports(self.name, self._outputs(lenient), lenient.params):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Context) -> None:
        outputs = self._outputs(ctx)
        own = {name: value for name, value in ctx.params.items() if name not in self._shared}
        flags.set(self._flags())
        with replacing_stale_reports(self.name, outputs, ctx.params):
            project = self._project(ctx)
            if self._formats:
                protect_arguments(own)
            outputs.check()
            # What a function of the user's prints must not become part of the report.
            with redirect_stdout(sys.stderr if self._formats else sys.stdout):
                report = self._job(project, **own)
            if report:
                with after_verdict(report.exit_code):
                    outputs.show(report)
                raise Finished(report.exit_code)

    def _project(self, ctx: Context) -> "Project":
        from sidecar.project.project import Project

        overrides = {
            setting.key: setting.value(ctx.params[setting.parameter.name])
            for setting in self._settings
            if ctx.get_parameter_source(setting.parameter.name) is ParameterSource.COMMANDLINE
        }
        if options.CONFIG in self.params:
            return Project.open(ctx.params["config"], overrides)
        return Project({}).overridden(overrides)

    def _outputs(self, ctx: Context) -> Outputs:
        """A command's own --output is not its report."""
        names = (*self._shared, "out") if self._formats else ()
        return Outputs(self._formats, {name: ctx.params.get(name) for name in names})

    def _flags(self) -> dict[str, str]:
        """Options by their names in the settings or in Python. One word alone could mean something else."""
        by_name = {one.name: one.opts[0] for one in self.params if isinstance(one, Option)}
        keys = {name: name for name in by_name if "_" in name}
        keys |= {setting.parameter.name: setting.key for setting in self._settings}
        return {keys[name]: flag for name, flag in by_name.items() if name in keys}
