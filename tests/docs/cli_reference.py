"""Prints docs/cli.md: `python -m tests.docs.cli_reference > docs/cli.md`."""

from click import Argument, Choice

from sidecar.cli.app import app
from sidecar.cli.options import HELP

INTRODUCTION = """# Commands

<!-- Generated: python -m tests.docs.cli_reference > docs/cli.md -->

Options take the place of [settings](settings.md), where the exit codes are listed too.
"""


def commands():
    return app.commands


def reference():
    return INTRODUCTION + "".join(map(_section, commands().values()))


def _section(command):
    rows = "".join(
        f"| `{_usage(param)}` | {_meaning(param)} |\n" for param in command.params if param is not HELP
    )
    table = f"| Argument or option | Meaning |\n|---|---|\n{rows}"
    return f"\n## sidecar {command.name}\n\n{command.help}\n\n{table}"


def _usage(param):
    if isinstance(param, Argument):
        name = param.name.upper() if param.required else f"[{param.name.upper()}]"
        return param.metavar or name + ("..." if param.nargs == -1 else "")
    return ", ".join(param.opts) + ("" if param.is_flag else f" {param.metavar or param.opts[0][2:].upper()}")


def _meaning(param):
    parts = [param.help]
    if isinstance(param.type, Choice):
        parts.append(f"One of {', '.join(param.type.choices)}.")
    if type(param.default) in (str, int):
        parts.append(f"Default: {param.default}.")
    return " ".join(parts).replace("|", r"\|")


if __name__ == "__main__":
    print(reference(), end="")
