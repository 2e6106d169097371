"""Reads a run. It is safe to do so while another process writes it."""

import json
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from hypograph.errors import RunError
from hypograph.files import PathLike
from hypograph.graph.idea_graph import IdeaGraph
from hypograph.graph.store import Store
from hypograph.models.embedder import Embedder, Vectors, load_embedder
from hypograph.trace import Edge, Graph, Node, Trace, parse

# The mode of a trace that only stands in for part of an imported graph.
GRAPHML_MODE = "graphml"


class Run:
    """A folder with one database. Traces are numbered from 1, in order of arrival."""

    def __init__(self, folder: PathLike) -> None:
        self.store = Store(folder)
        self.folder = self.store.folder

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @property
    def topic(self) -> str | None:
        return self.store.setting("topic")  # type: ignore[no-any-return]

    @property
    def embedder(self) -> Embedder:
        return load_embedder(self.store.setting("embedder"))

    def graph(self) -> IdeaGraph:
        return IdeaGraph.read(self.store)

    def vectors(self, graph: IdeaGraph) -> Vectors:
        """A unit vector for each concept: that of its first label."""
        return term_vectors(self.store)[[concept.terms[0] for concept in graph.concepts]]

    def trace_ids(self) -> list[int]:
        return [row[0] for row in self.store.rows("SELECT id FROM traces ORDER BY id")]

    def trace(self, number: int) -> Trace:
        return stored_trace(self.store, number)

    def record(self, number: int) -> dict[str, Any]:
        """A trace with its place in the run and the settings that produced it."""
        trace = self.trace(number)
        query = "SELECT parent, details FROM traces JOIN texts ON id = trace WHERE id = ?"
        parent, details = self.store.rows(query, number)[0]
        settings = json.loads(details)["settings"]
        return {"id": number, "parent": parent, **trace.to_dict(), "settings": settings}

    def records(self) -> Iterator[dict[str, Any]]:
        return map(self.record, self.trace_ids())

    def _repr_html_(self) -> str:
        from hypograph.trace.markup import table_html

        graph = self.graph()
        hubs = sorted(zip(graph.degrees(), graph.concepts, strict=True), key=lambda hub: -hub[0])
        caption = (
            f"{self.topic or self.folder.name}: {len(self.trace_ids()):,} traces, "
            f"{len(graph.concepts):,} concepts, {len(graph.links):,} links"
        )
        rows = [
            (c.label, degree, len(c.traces), ", ".join(c.aliases[:4])) for degree, c in hubs[:10]
        ]
        return table_html(caption, ("Concept", "Links", "Traces", "Also written"), rows)


def term_vectors(store: Store) -> Vectors:
    with store.transaction(write=False):
        count = store.value("SELECT count(*) FROM terms")
        width = (store.value("SELECT length(vector) FROM vectors") or 0) // 4
        vectors = np.empty((count, width), dtype=np.float32)
        for term, vector in store.database.execute("SELECT term, vector FROM vectors"):
            vectors[term] = np.frombuffer(vector, dtype="<f4")
    return vectors


def stored_trace(store: Store, number: int) -> Trace:
    rows = store.rows(
        "SELECT question, raw_output, details, model, mode, failure, prompt_tokens, "
        "completion_tokens FROM traces JOIN texts ON id = trace WHERE id = ?",
        number,
    )
    if not rows:
        raise RunError(f"{store.folder} has no trace {number}. Its last is {store.last_trace()}.")
    question, raw_output, details, model, mode, failure, prompt, completion = rows[0]
    if mode == GRAPHML_MODE:
        trace = graphml_trace(question, raw_output)
    else:
        trace = parse(raw_output, question, cut_off=failure == "cut off")
    trace.model, trace.mode = model, mode
    trace.prompt_tokens, trace.completion_tokens = prompt, completion
    kept = json.loads(details)
    trace.notes, trace.passages = kept["notes"], kept["passages"]
    return trace


def graphml_trace(question: str, raw_output: str) -> Trace:
    nodes, edges = json.loads(raw_output)
    graph = Graph(
        [Node(name, label, tuple(aliases)) for name, label, aliases in nodes],
        [Edge(*edge) for edge in edges],
    )
    return Trace(question, raw_output, {}, graph, None, mode=GRAPHML_MODE)
