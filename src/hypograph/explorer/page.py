"""The page as one HTML document that loads nothing."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from importlib.resources import files
from typing import Any

from hypograph.files import to_json


def page(documents: Iterable[tuple[str, Any]], live: bool) -> Iterator[str]:
    """The script follows the first document, so the first screen shows while the rest is read."""
    script, style = (
        (files(__package__) / "static" / f"explorer.{kind}").read_text("utf-8")
        for kind in ("js", "css")
    )
    script = script.replace("</script", "<\\/script")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src "
        "data:; base-uri 'none'; form-action 'none'"
    )
    policy += "; connect-src 'self'" * live
    blocks = (
        f'<script type="application/json" id="data/{name}">{_inert(value)}</script>\n'
        for name, value in documents
    )
    yield (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta name="referrer" content="no-referrer"><link rel="icon" href="data:,">\n'
        f"<title>Hypograph</title><style>{style}</style></head>\n"
        f"<body{' data-live' * live}><noscript>This page needs JavaScript.</noscript>\n"
    )
    yield next(blocks, "")
    yield f"<script>{script}</script>\n"
    yield from blocks
    yield "</body></html>\n"


def _inert(value: Any) -> str:
    return to_json(value).replace("<", "\\u003c")
