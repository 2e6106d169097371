"""All that the page shows, as named JSON documents. The live page and the report share them."""

import base64
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hypograph.errors import InputError
from hypograph.graph.run import Run
from hypograph.hypotheses.ranking import rank
from hypograph.hypotheses.sources import TraceSentences, concepts_of_nodes, source_fields
from hypograph.trace.markup import markdown_html
from hypograph.trace.relations import meaning

PARTS = ("overview", "graph", "traces", "figures")
_HYPOTHESES_OF_A_KIND = 20
_MAX_DRAWN_NODES = 80
_CAPTIONS = {
    "scaling": (
        "Scaling. The dotted line counts recombinations on graphs rewired with the same degrees; "
        "only the gap above it is more than hubs alone would give."
    ),
    "growth": (
        "Growth. A concept is novel if it lies further from the centroid of earlier ones than "
        "the run's median does."
    ),
    "nulls": "Null models. Each observed value stands against shuffled versions of the same graph.",
}


class Content:
    """The run as it stood when this was made."""

    def __init__(self, run: Run) -> None:
        self._run = run
        with run.store.transaction(write=False):
            self._graph = run.graph()
            self._traces = run.store.rows("SELECT id, parent, failure FROM traces ORDER BY id")

    def names(self) -> list[str]:
        return [*PARTS, *(f"trace/{row[0]}" for row in self._traces)]

    def get(self, name: str) -> Any:
        if name in PARTS:
            return getattr(self, name)
        kind, _, number = name.partition("/")
        if kind != "trace" or not (number.isdecimal() and len(number) < 12):
            raise InputError("There is no such page.")
        return self.trace(int(number))

    @cached_property
    def _hypotheses(self) -> list[dict[str, Any]]:
        return rank(self._run, self._graph, _HYPOTHESES_OF_A_KIND)

    @property
    def overview(self) -> dict[str, Any]:
        marked = [h | {"mark": self._run.store.result("mark", h["id"])} for h in self._hypotheses]
        return {
            "title": self._run.topic or self._run.folder.resolve().name,
            "traces": len(self._traces),
            "concepts": len(self._graph.concepts),
            "links": len(self._graph.links),
            "hypotheses": marked,
        }

    @cached_property
    def graph(self) -> dict[str, Any]:
        from hypograph.explorer.layout import force_layout
        from hypograph.graph.geometry import principal_plane
        from hypograph.graph.network import Network

        graph = self._graph
        if not graph.concepts:
            return {"concepts": [], "links": []}
        network = Network.of(graph)
        _, groups, sizes = np.unique(network.communities(), return_inverse=True, return_counts=True)
        # Each community starts where its meaning lies.
        plane = principal_plane(self._run.vectors(graph))
        centres = np.column_stack([np.bincount(groups, side) / sizes for side in plane.T])
        places = force_layout(network, centres[groups]).round(2).tolist()
        by_size = np.argsort(np.argsort(-sizes, kind="stable"))[groups].tolist()
        return {
            "concepts": [
                concept.to_dict() | {"community": community, "x": x, "y": y}
                for concept, community, (x, y) in zip(graph.concepts, by_size, places, strict=True)
            ],
            "links": [
                {
                    "source": link.source,
                    "relation": link.relation,
                    "target": link.target,
                    "sign": link.meaning.sign,
                    "traces": link.traces,
                }
                for link in graph.links
            ],
        }

    @cached_property
    def traces(self) -> list[dict[str, Any]]:
        questions = dict(self._run.store.rows("SELECT trace, substr(question, 1, 300) FROM texts"))
        return [
            {"id": number, "question": questions[number], "failure": failure}
            for number, _, failure in self._traces
        ]

    def trace(self, number: int) -> dict[str, Any]:
        from hypograph.explorer.layout import row_layout

        trace = self._run.trace(number)
        concepts = {
            node: self._graph.concepts[place]
            for node, place in concepts_of_nodes(self._run, self._graph, number).items()
        }
        prose, labels = TraceSentences(trace), {node.id: node.label for node in trace.graph.nodes}
        places = row_layout(trace.graph) if len(labels) <= _MAX_DRAWN_NODES else {}
        edges = []
        for edge in trace.graph.edges:
            if edge.source in concepts and edge.target in concepts:
                found = source_fields(prose.behind(edge))
                edges.append(edge._asdict() | meaning(edge.relation)._asdict() | found)
        shown = ("question", "phases", "model", "mode", "failure", "repairs", "passages")
        return {name: getattr(trace, name) for name in shown} | {
            "id": number,
            "parent": self._run.store.value("SELECT parent FROM traces WHERE id = ?", number),
            "answer": markdown_html(trace.answer or ""),
            "nodes": [
                {
                    "id": node,
                    "label": labels[node],
                    "concept": c.id,
                    "name": c.label,
                    "place": places.get(node),
                }
                for node, c in concepts.items()
                if node in labels
            ],
            "edges": edges,
        }

    @cached_property
    def figures(self) -> list[dict[str, str]]:
        from hypograph.analysis import run_figures
        from hypograph.analysis.run_report import analyze

        try:
            result = analyze(self._run, self._graph, self._run.vectors(self._graph), "louvain", 0)
        except InputError:
            return []
        with TemporaryDirectory() as folder:
            for draw in (run_figures.draw_curves, run_figures.draw_nulls):
                draw(Path(folder), [result | {"name": "this run"}])
            images = {
                name: base64.b64encode(Path(folder, f"{name}.svg").read_bytes()).decode()
                for name in _CAPTIONS
            }
        return [
            {"caption": _CAPTIONS[name], "image": f"data:image/svg+xml;base64,{image}"}
            for name, image in images.items()
        ]
