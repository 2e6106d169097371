"""`report`: the explorer as one file that opens offline."""

from pathlib import Path

from hypograph.errors import InputError
from hypograph.explorer.content import Content
from hypograph.explorer.page import page
from hypograph.files import PathLike, replacing
from hypograph.graph.run import Run


def report(run: PathLike, out: PathLike) -> Path:
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page. End {out} in .html.")
    with Run(run) as opened, replacing(out) as scratch, scratch.open("w", encoding="utf-8") as file:
        content = Content(opened)
        file.writelines(page(((name, content.get(name)) for name in content.names()), live=False))
    return Path(out)
