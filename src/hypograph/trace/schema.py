"""What a trace is made of."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

SECTIONS = ("brainstorm", "graph", "graph_json", "patterns", "synthesis")
PHASES = tuple(name for name in SECTIONS if name != "graph_json")


class Node(NamedTuple):
    """`id` is the model's handle, and `label` what the trace says that it stands for."""

    id: str
    label: str
    aliases: tuple[str, ...] = ()


class Edge(NamedTuple):
    source: str
    relation: str
    target: str


@dataclass(frozen=True)
class Graph:
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)

    def labelled_edges(self) -> list[Edge]:
        labels = {node.id: node.label for node in self.nodes}
        return [Edge(labels.get(s, s), relation, labels.get(t, t)) for s, relation, t in self.edges]

    def to_dict(self) -> dict[str, Any]:
        return {
            "nodes": [{"id": node.id, "label": node.label} for node in self.nodes],
            "edges": [edge._asdict() for edge in self.edges],
        }


@dataclass
class Trace:
    """`failure` says why there is no graph or no answer; it is None for a whole trace."""

    question: str
    raw_output: str
    phases: dict[str, str]
    graph: Graph
    answer: str | None
    repairs: list[str] = field(default_factory=list)
    failure: str | None = None
    model: str | None = None
    mode: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    notes: list[str] = field(default_factory=list)
    passages: list[dict[str, Any]] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"graph": self.graph.to_dict()}

    def _repr_html_(self) -> str:
        from hypograph.trace.markup import trace_html

        return trace_html(self)
