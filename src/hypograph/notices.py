"""One-line notices and progress bars, on standard error."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console

# Control codes and direction overrides would let a model or a paper drive the terminal.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("", text)


@cache
def console(stderr: bool = True) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, soft_wrap=True)


def notice(message: str) -> None:
    console().print(printable(message))


@contextmanager
def progress(title: str, total: float | None, done: float = 0) -> Iterator[Callable[..., None]]:
    """Yield `advance(amount=1, note="")`. Off a terminal, notes print a tenth of the way apart."""
    from rich import progress as columns

    bar = columns.Progress(
        columns.TextColumn("{task.description}", markup=False),
        columns.BarColumn(bar_width=24),
        columns.TaskProgressColumn(),
        columns.TimeRemainingColumn(),
        columns.TextColumn("{task.fields[note]}", markup=False),
        console=console(),
        transient=True,
        speed_estimate_period=900,
        disable=not (console().is_terminal or console().is_jupyter),
    )
    task = bar.add_task(printable(title), total=total, note="")
    bar.update(task, completed=done)
    step = (total or 1000) / 10

    def advance(amount: float = 1, note: str = "") -> None:
        nonlocal done
        bar.update(task, advance=amount, note=printable(note))
        if bar.disable and note and (done + amount) // step > done // step:
            notice(f"{title}: {note}")
        done += amount

    if bar.disable:
        yield advance
    else:
        with bar:
            yield advance
