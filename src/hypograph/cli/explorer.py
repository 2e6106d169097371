"""`view` and `report`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

from hypograph.cli import options
from hypograph.cli.options import RunFolder, with_settings
from hypograph.cli.printing import print_text

app = Typer()


@app.command()
@with_settings(*options.MODEL, *options.SAMPLING)
def view(
    settings: Any,
    run: RunFolder,
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    browser: Annotated[bool, Option(help="Open the page.")] = True,
) -> None:
    """Explore a run in the browser, live. Ctrl-C stops it."""
    from hypograph.explorer import server

    with suppress(KeyboardInterrupt):
        server.view(run, port=port, browser=browser, settings=settings)


@app.command()
def report(run: RunFolder, out: Annotated[Path, Option(help="The HTML file to write.")]) -> None:
    """Write the explorer as one file that opens offline."""
    from hypograph.explorer import report as writing

    print_text(f"Wrote {writing.report(run, out)}.")
