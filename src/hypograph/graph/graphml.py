"""GraphML out and in. A graph comes in as stand-in traces, one for each birth iteration."""

import io
import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError
from xml.parsers import expat

import networkx as nx

from hypograph.errors import InputError
from hypograph.files import check_file
from hypograph.graph.run import Run, graphml_trace
from hypograph.notices import notice
from hypograph.trace import Trace
from hypograph.trace.notation import clean_label

MAX_GRAPHML_BYTES = 300_000_000
MAX_GRAPHML_DEPTH = 100
_BIRTH = ("born", "iter", "iteration")
_LABEL = ("label", "name")
_RELATION = ("relation", "label", "type", "interaction")
_KEPT = {*_BIRTH, *_LABEL, *_RELATION, "aliases", "traces", "sign", "backwards", "id"}


@dataclass(frozen=True)
class ImportedGraph:
    """`preset` is set only in a file that Hypograph wrote, whose concepts are already merged."""

    traces: dict[int, Trace]
    topic: str | None
    preset: str | None


def to_graphml(run: Run) -> str:
    record = run.graph().to_dict()
    graph = nx.MultiDiGraph(hypograph_preset=run.store.setting("preset"))
    if run.topic:
        graph.graph["topic"] = clean_label(run.topic)
    for node in record["nodes"]:
        aliases = json.dumps(node["aliases"], ensure_ascii=False)
        graph.add_node(node["id"], label=node["label"], aliases=aliases, born=node["born"])
    for number, edge in enumerate(record["edges"]):
        ends = edge.pop("source"), edge.pop("target")
        graph.add_edge(*ends, key=f"e{number}", **edge | {"traces": json.dumps(edge["traces"])})
    stream = io.BytesIO()
    nx.write_graphml_xml(graph, stream, named_key_ids=False)
    return stream.getvalue().decode()


def read_graphml(path: Path) -> ImportedGraph:
    check_file(path, MAX_GRAPHML_BYTES)
    try:
        _check_depth(path)
        graph = nx.read_graphml(path, force_multigraph=True)
        if not graph.is_directed():
            raise InputError(f'{path} is undirected, and a cause needs edgedefault="directed".')
        traces = _stand_ins(graph, f"Imported from {path.name}")
    except (
        ParseError,
        expat.ExpatError,
        nx.NetworkXError,
        LookupError,
        TypeError,
        ValueError,
        RecursionError,
    ) as error:
        raise InputError(f"{path} is not valid GraphML ({error}). Export it again.") from None
    if not traces:
        raise InputError(f"{path} has no nodes. Check that it is the right file.")
    everything = [data for *_, data in [*graph.nodes(data=True), *graph.edges(data=True)]]
    if unused := {name for data in everything for name in data if name.lower() not in _KEPT}:
        notice(f"A run has no place for these attributes: {', '.join(sorted(unused))}.")
    return ImportedGraph(traces, graph.graph.get("topic"), graph.graph.get("hypograph_preset"))


def _check_depth(path: Path) -> None:
    """On a stream, since NetworkX builds the whole tree before it looks at any of it."""
    parser, open_tags = expat.ParserCreate(), []

    def enter(name: str, _: object) -> None:
        open_tags.append(name)
        if len(open_tags) > MAX_GRAPHML_DEPTH:
            raise ValueError(f"it is over {MAX_GRAPHML_DEPTH} levels deep")

    parser.StartElementHandler = enter
    parser.EndElementHandler = lambda _: open_tags.pop()
    with path.open("rb") as stream:
        parser.ParseFile(stream)


def _attribute(data: dict[str, Any], names: tuple[str, ...]) -> Any:
    folded = {name.lower(): value for name, value in data.items()}
    return next((folded[name] for name in names if folded.get(name) not in (None, "")), None)


def _stand_ins(graph: nx.MultiDiGraph, title: str) -> dict[int, Trace]:
    ours = "hypograph_preset" in graph.graph

    def birth(data: dict[str, Any]) -> int:
        return int(float(_attribute(data, _BIRTH) or 0))

    nodes: dict[int, dict[str, None]] = defaultdict(dict)
    edges: dict[int, list[tuple[str, str, str]]] = defaultdict(list)
    described = {}
    for name, data in graph.nodes(data=True):
        aliases = json.loads(data.get("aliases") or "[]") if ours else []
        label = clean_label(str(_attribute(data, _LABEL) or name)) or "unnamed"
        described[name] = (name, label, [clean_label(alias) for alias in aliases])
        nodes[birth(data)][name] = None
    for source, target, data in graph.edges(data=True):
        relation = clean_label(str(_attribute(data, _RELATION) or ""))
        stated = json.loads(data.get("traces") or "[]") if ours else []
        for number in map(int, stated or [birth(data)]):
            nodes[number] |= {source: None, target: None}
            edges[number].append((source, relation, target))
    shift = max(0, 1 - min(nodes, default=1))
    if max(nodes, default=0) + shift > 10**9:
        raise ValueError("a birth iteration is over a billion")
    return {
        number + shift: graphml_trace(
            title, json.dumps([[described[name] for name in nodes[number]], edges[number]])
        )
        for number in sorted(nodes)
    }
