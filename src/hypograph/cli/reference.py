"""Prints the command reference, made from `--help`."""

from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from hypograph.cli import app


def _sections(command: Any, path: str) -> Iterator[str]:
    if inner := getattr(command, "commands", None):
        for name, subcommand in inner.items():
            yield from _sections(subcommand, f"{path} {name}")
    else:
        context = command.context_class(command, info_name=path, terminal_width=100)
        yield f"## {path}\n\n```\n{command.get_help(context)}\n```\n"


def reference() -> str:
    title = "# Commands\n\nMade from `--help` by `make reference`.\n"
    return "\n".join([title, *_sections(get_command(app), "hypograph")])


if __name__ == "__main__":
    print(reference(), end="")
