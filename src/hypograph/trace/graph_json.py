"""The `graph_json` block, read strictly or with repairs."""

import json
import re
from typing import Any

from hypograph.trace.notation import clean_label, is_latex_command
from hypograph.trace.schema import Edge, Graph, Node

MAX_GRAPH_CHARACTERS = 1_000_000
MAX_LABEL_CHARACTERS = 300
# Repair is far slower than parsing, and on some inputs quadratic.
MAX_REPAIRED_CHARACTERS = 30_000
_BACKSLASH = re.compile(r"\\(?:\\|([A-Za-z]+))")
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+"?)|,(?=\s*+[\]}])')


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


def _load(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=_refuse_constant)
    except (ValueError, RecursionError):
        return None


def strict_graph(text: str) -> Graph | None:
    document = _load(text) if len(text) <= MAX_GRAPH_CHARACTERS else None
    if not isinstance(document, dict):
        return None
    nodes, edges = document.get("nodes"), document.get("edges", [])
    if not isinstance(nodes, list) or not isinstance(edges, list):
        return None
    try:
        graph = Graph(
            [Node(node["id"], node["id"]) for node in nodes],
            [Edge(edge["source"], _relation(edge), edge["target"]) for edge in edges],
        )
    except (TypeError, KeyError):
        return None
    texts = [node.id for node in graph.nodes] + [text for edge in graph.edges for text in edge]
    return graph if all(isinstance(text, str) for text in texts) else None


def _relation(edge: dict[str, Any]) -> Any:
    return "" if edge.get("relation") is None else edge["relation"]


def lenient_graph(text: str, repairs: list[str]) -> Graph:
    """Every edge of the result has both ends among its nodes."""
    document = _document(text, repairs)
    noted: dict[str, None] = {}
    nodes: dict[str, Node] = {}
    for entry in _entries(document, "nodes"):
        if not isinstance(entry, dict):
            noted["read nodes given as plain values"] = None
            entry = {"id": entry}
        label = _field(entry, "label", "name")
        if handle := _field(entry, "id") or label:
            nodes.setdefault(handle, Node(handle, label or handle))
        else:
            noted["dropped a node without an id"] = None
    by_label = {node.label: node.id for node in nodes.values()} | {key: key for key in nodes}
    edges: dict[Edge, None] = {}
    for entry in _entries(document, "edges", "links"):
        if isinstance(entry, list) and len(entry) == 3:
            noted["read edges given as lists"] = None
            entry = dict(zip(Edge._fields, entry, strict=True))
        entry = entry if isinstance(entry, dict) else {}
        source, target = _field(entry, "source", "from"), _field(entry, "target", "to")
        if not source or not target:
            noted["dropped an edge without a source or target"] = None
            continue
        for end in (source, target):
            if end not in by_label:
                noted[f"declared the node {end}"] = None
                nodes[end], by_label[end] = Node(end, end), end
        relation = _field(entry, "relation", "label", "type", "relationship")
        edges[Edge(by_label[source], relation, by_label[target])] = None
    repairs += noted
    return Graph(list(nodes.values()), list(edges))


def _document(text: str, repairs: list[str]) -> Any:
    if len(text) > MAX_GRAPH_CHARACTERS:
        repairs.append(f"left out a graph of over {MAX_GRAPH_CHARACTERS:,} characters")
        return None
    # In JSON, \beta is a backspace and "eta".
    escaped = _BACKSLASH.sub(
        lambda found: "\\" + found[0] if is_latex_command(found[1] or "") else found[0], text
    )
    if escaped != text:
        repairs.append("escaped LaTeX backslashes")
    body = escaped[max(escaped.find("{"), 0) : escaped.rfind("}") + 1]
    if body != escaped:
        repairs.append("removed text around the JSON")
    if (document := _load(body)) is not None:
        return document
    repairs.append("repaired invalid JSON")
    document = _load(_TRAILING_COMMA.sub(lambda found: found[1] or "", body))
    if document is not None or len(body) > MAX_REPAIRED_CHARACTERS:
        return document
    import json_repair

    try:
        return json_repair.loads(body)
    except (ValueError, RecursionError):
        return None


def _entries(document: Any, *names: str) -> list[Any]:
    if isinstance(document, dict):
        for name, value in document.items():
            if name.lower() in names and isinstance(value, list):
                return value
    return []


def _field(entry: dict[str, Any], *names: str) -> str:
    for name in names:
        value = entry.get(name, entry.get(name.capitalize()))
        written = str(value)[:MAX_LABEL_CHARACTERS] if type(value) in (str, int, float) else ""
        if text := clean_label(written):
            return text
    return ""
