"""Results on standard output."""

import sys
from collections.abc import Iterable, Sequence

from hypograph.files import to_json
from hypograph.notices import console, printable


def print_json(value: object) -> None:
    print(to_json(value, indent=2 if sys.stdout.isatty() else None))


def print_text(text: str) -> None:
    print(printable(text))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.table import Column, Table

    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:.3f}"
        return "–" if value is None else printable(str(value))

    headers = [Column(printable(name), overflow="fold") for name in columns]
    table = Table(*headers, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*map(cell, row))
    screen = console(stderr=False)
    screen.width = screen.width if screen.is_terminal else 140
    screen.print(table, soft_wrap=False)
