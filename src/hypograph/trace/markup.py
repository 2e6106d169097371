"""Traces, answers and tables as HTML, in which nothing that a model wrote is markup."""

from collections.abc import Iterable, Sequence
from functools import cache
from html import escape

from markdown_it import MarkdownIt

from hypograph.trace.schema import Trace


@cache
def _markdown() -> MarkdownIt:
    # An image or a link would let a model's text reach another host.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return parser.disable(["image", "link", "autolink", "reference"])


def markdown_html(text: str) -> str:
    return str(_markdown().render(text))


def table_html(caption: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        inner = (f'<{tag} style="text-align:left">{escape(str(cell))}</{tag}>' for cell in cells)
        return f"<tr>{''.join(inner)}</tr>"

    body = line("th", columns) + "".join(line("td", row) for row in rows)
    return f"<table><caption>{escape(caption)}</caption>{body}</table>"


def trace_html(trace: Trace) -> str:
    parts = [f"<h4>{escape(trace.question)}</h4>"]
    if trace.failure:
        parts.append(f"<p><b>Failed: {escape(trace.failure)}</b></p>")
    parts += [
        f"<details><summary>{name.capitalize()}</summary>"
        f'<p style="white-space:pre-wrap">{escape(text)}</p></details>'
        for name, text in trace.phases.items()
        if text
    ]
    if edges := trace.graph.labelled_edges():
        parts.append(table_html("Causal links", ("From", "Relation", "To"), edges))
    return "".join(parts) + markdown_html(trace.answer or "")
