"""The command line. Commands import their work when they run, so that `--help` is quick."""

import gc
import os
import sqlite3
import sys

import typer

from hypograph.cli import analysis, benchmark, explorer, ideas, runs, training
from hypograph.errors import HypographError
from hypograph.notices import notice

app = typer.Typer(
    name="hypograph",
    help="Scientific hypotheses whose every causal link can be traced to its source.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (ideas, explorer, runs, training, benchmark, analysis):
    app.add_typer(group.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"hypograph {version('hypograph')}")
        raise typer.Exit


@app.callback()
def _root(
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Print the version."
    ),
) -> None:
    pass


def main() -> None:
    # The hub client would otherwise report which libraries are in use.
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # By default the collector spends a third of the time that it takes to load a large run.
    gc.set_threshold(20_000)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except HypographError as error:
        problem = str(error)
    except sqlite3.DatabaseError as error:
        problem = (
            f"The database failed: {error}. Check that the disk has room and the file is whole, "
            "then run the same command. What had finished is saved."
        )
    except MemoryError:
        problem = "There is not enough memory. Split the input, or close other programs."
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        problem = f"{error.strerror or error}{where}. Check the path, its rights and free space."
    else:
        return
    notice(f"Error: {problem}")
    sys.exit(1)
