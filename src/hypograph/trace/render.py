"""From phases and a graph to the tagged text that a trained model writes."""

import json
import re
from collections.abc import Iterable, Mapping

from hypograph.trace.parser import strip_tags
from hypograph.trace.schema import SECTIONS, Edge, Graph


def graph_json(graph: Graph) -> str:
    nodes = [
        {"id": node.id} if node.label == node.id else {"id": node.id, "label": node.label}
        for node in graph.nodes
    ]
    document = {"nodes": nodes, "edges": [edge._asdict() for edge in graph.edges]}
    # Escaped, a label cannot close the block that it stands in.
    return json.dumps(document, ensure_ascii=False).replace("<", "\\u003c")


def capitalised(text: str) -> str:
    """Only a plain word takes a capital: not "pH", and not "β-sheet"."""
    return text[0].upper() + text[1:] if re.match("[a-z]{3}", text) else text


def in_words(edges: Iterable[Edge]) -> str:
    return " ".join(capitalised(" ".join(filter(None, edge))) + "." for edge in edges)


def section(name: str, text: str) -> str:
    return f"<{name}>\n{text}\n</{name}>\n"


def render(phases: Mapping[str, str], graph: Graph, answer: str) -> str:
    texts = {name: strip_tags(text) for name, text in phases.items()}
    texts["graph_json"] = graph_json(graph)
    thinking = "".join(section(name, texts[name]) for name in SECTIONS if name in texts)
    return f"<think>\n{thinking}</think>\n{strip_tags(answer)}"
