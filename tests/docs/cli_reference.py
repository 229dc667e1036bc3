"""Prints docs/cli.md: `python -m tests.docs.cli_reference > docs/cli.md`."""

from typing import Literal, get_args, get_origin

from typer.main import get_command

from sidecar.cli.app import build_app

INTRODUCTION = """# Commands

<!-- Generated: python -m tests.docs.cli_reference > docs/cli.md -->

Options take the place of [settings](settings.md), where the exit codes are listed too.
"""


def commands():
    return get_command(build_app()).commands


def reference():
    return INTRODUCTION + "".join(map(_section, commands().values()))


def _section(command):
    rows = "".join(f"| `{_usage(param)}` | {_meaning(param)} |\n" for param in command.params)
    table = f"| Argument or option | Meaning |\n|---|---|\n{rows}"
    return f"\n## sidecar {command.name}\n\n{command.help}\n\n{table}"


def _usage(param):
    if param.param_type_name == "argument":
        name = param.name.upper() + ("..." if param.nargs == -1 else "")
        return name if param.required else f"[{name}]"
    return ", ".join(param.opts) + ("" if param.is_flag else f" {param.metavar or param.name.upper()}")


def _meaning(param):
    parts = [param.help]
    annotation = param.type_descriptor.annotation
    literals = [kind for kind in (annotation, *get_args(annotation)) if get_origin(kind) is Literal]
    if choices := [choice for literal in literals for choice in get_args(literal)]:
        parts.append(f"One of {', '.join(choices)}.")
    if param.default is not None and param.default is not False:
        parts.append(f"Default: {param.default}.")
    return " ".join(parts).replace("|", r"\|")


if __name__ == "__main__":
    print(reference(), end="")
