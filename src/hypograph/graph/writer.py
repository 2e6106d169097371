"""The one process that may add traces to a run."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from hypograph.errors import RunError
from hypograph.files import PathLike
from hypograph.graph.grouping import Grouping, Term
from hypograph.graph.identity import MergePreset, matcher_for
from hypograph.graph.run import GRAPHML_MODE, stored_trace, term_vectors
from hypograph.graph.store import Store
from hypograph.models.embedder import DEFAULT_EMBEDDER, Vectors, load_embedder
from hypograph.trace import Node, Trace
from hypograph.trace.notation import is_local

_LOCK_NAME = "writer.lock"
_DEFAULTS = {"embedder": DEFAULT_EMBEDDER, "preset": "careful"}


@contextmanager
def writer_lock(folder: Path) -> Iterator[None]:
    """The operating system holds the lock, so it goes when a killed process does."""
    try:
        held = FileLock(folder / _LOCK_NAME, timeout=0.3).acquire()
    except Timeout:
        raise RunError(
            f"Another process is writing {folder}. Wait for it to end, or choose another --out."
        ) from None
    with held:
        yield


def is_being_written(folder: Path) -> bool:
    try:
        with FileLock(folder / _LOCK_NAME, blocking=False):
            return False
    except Timeout:
        return True


@contextmanager
def open_writer(
    folder: PathLike,
    topic: str | None = None,
    embedder: str | None = None,
    preset: MergePreset | None = None,
) -> Iterator["Writer"]:
    """What is None is taken from the run; what differs from the run is refused."""
    folder = Path(folder)
    if folder.is_file():
        raise RunError(f"{folder} is a file, and a run is a folder. Choose another --out.")
    folder.mkdir(parents=True, exist_ok=True)
    with writer_lock(folder), closing(Store(folder, create=True)) as store:
        with store.transaction():
            for key, wanted in {"topic": topic, "embedder": embedder, "preset": preset}.items():
                recorded = store.setting(key)
                if wanted and recorded and wanted != recorded:
                    if store.last_trace():
                        raise RunError(
                            f'{folder} has the {key} "{recorded}", not "{wanted}". '
                            f"Use that {key} to go on with it, or choose another --out."
                        )
                    store.database.execute("DELETE FROM questions")
                    store.database.execute("DELETE FROM calls")
                if value := wanted or recorded or _DEFAULTS.get(key):
                    store.insert("meta", key=key, value=value)
        yield Writer(store)


def _digest(trace: Trace) -> str:
    return hashlib.sha256(f"{trace.question}\0{trace.raw_output}".encode()).hexdigest()[:32]


class Writer:
    """After a failed transaction its memory is ahead of the database, so it must be dropped."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.embedder = load_embedder(store.setting("embedder"))
        self._plain = store.setting("preset") == "paper"
        self._matcher = matcher_for(store.setting("preset"))
        self._vectors = term_vectors(store)
        self._embedded: dict[str, Vectors] = {}
        self._graphml_scopes: dict[tuple[str, str], int] = {}
        self.grouping = Grouping(store)
        for number, term in enumerate(self.grouping.terms):
            if not term.scope:
                self._matcher.remember(number, term.label, term.twin)

    @property
    def vectors(self) -> Vectors:
        return self._vectors[: len(self.grouping.terms)]

    def holds(self, trace: Trace) -> bool:
        return bool(self.store.value("SELECT 1 FROM traces WHERE digest = ?", _digest(trace)))

    def embed_ahead(self, traces: Iterable[Trace]) -> None:
        """Embed the new labels of several traces in one batch, outside any transaction."""
        labels = {self._label(node, trace) for trace in traces for node in trace.graph.nodes}
        new = sorted(
            label
            for label in labels
            if (label, 0) not in self.grouping.index and label not in self._embedded
        )
        self._embedded.update(zip(new, self.embedder.embed(new), strict=True))

    def add(
        self,
        trace: Trace,
        origin: str,
        parent: int | None = None,
        settings: Mapping[str, Any] | None = None,
        number: int | None = None,
    ) -> tuple[int, dict[str, int]]:
        """Store a trace and merge its graph. Returns its number and the term of each node."""
        self.embed_ahead([trace])
        with self.store.transaction():
            number = self.store.insert(
                "traces",
                id=number,
                origin=origin,
                parent=parent,
                model=trace.model,
                mode=trace.mode,
                failure=trace.failure,
                prompt_tokens=trace.prompt_tokens,
                completion_tokens=trace.completion_tokens,
                digest=_digest(trace),
            )
            details = {"settings": settings, "notes": trace.notes, "passages": trace.passages}
            self.store.insert(
                "texts",
                trace=number,
                question=trace.question,
                raw_output=trace.raw_output,
                details=json.dumps(details),
            )
            return number, self.merge(number, trace)

    def merge(self, number: int, trace: Trace) -> dict[str, int]:
        terms = {node.id: self._term(node, trace, number) for node in trace.graph.nodes}
        self.store.database.executemany(
            "INSERT INTO mentions VALUES (?, ?, ?, ?)",
            [(number, n.id, terms[n.id], "\n".join(n.aliases)) for n in trace.graph.nodes],
        )
        self.store.database.executemany(
            "INSERT INTO statements VALUES (?, ?, ?, ?)",
            [(number, terms[s], relation, terms[t]) for s, relation, t in trace.graph.edges],
        )
        return terms

    def _label(self, node: Node, trace: Trace) -> str:
        resolved = self._plain and node.id in node.aliases and trace.mode != GRAPHML_MODE
        return node.aliases[-1] if resolved else node.label

    def _term(self, node: Node, trace: Trace, number: int) -> int:
        label = self._label(node, trace)
        scope = number if is_local(label) and not self._plain else 0
        if scope and trace.mode == GRAPHML_MODE:
            scope = self._graphml_scopes.setdefault((trace.question, node.id), number)
        if (known := self.grouping.index.get((label, scope))) is not None:
            return known
        term = len(self.grouping.terms)
        # A symbol's vector serves again in the next trace that leaves it undefined.
        self._keep_vector(term, self._embedded[label] if scope else self._embedded.pop(label))
        twin = None
        if not scope:
            twin = self._matcher.match(term, label, self._vectors)
            self._matcher.remember(term, label, twin)
        self.grouping.add(Term(label, scope, twin, number))
        self.store.insert("terms", id=term, label=label, scope=scope, twin=twin, born=number)
        return term

    def _keep_vector(self, term: int, vector: Vectors) -> None:
        if term == len(self._vectors):
            grown = np.empty((max(1024, term * 3 // 2), len(vector)), dtype=np.float32)
            if term:
                grown[:term] = self._vectors
            self._vectors = grown
        self._vectors[term] = vector
        self.store.insert("vectors", term=term, vector=vector.astype("<f4").tobytes())


def rebuild(run: PathLike, embedder: str | None = None, preset: MergePreset | None = None) -> None:
    """Make the graph again from the traces, perhaps in another way. Decisions are kept."""
    with closing(Store(run)) as store, writer_lock(store.folder), store.transaction():
        for key, value in {"embedder": embedder, "preset": preset}.items():
            if value:
                store.insert("meta", key=key, value=value)
        anchors = store.rows(
            "SELECT q.id, label, scope FROM questions q JOIN terms t ON anchor = t.id"
        )
        for table in ("terms", "vectors", "mentions", "statements"):
            store.database.execute(f"DELETE FROM {table}")
        writer = Writer(store)
        numbers = iter(store.rows("SELECT id FROM traces ORDER BY id"))
        while batch := {n: stored_trace(store, n) for (n,) in islice(numbers, 500)}:
            writer.embed_ahead(batch.values())
            for number, trace in batch.items():
                writer.merge(number, trace)
        store.database.executemany(
            "UPDATE questions SET anchor = ? WHERE id = ?",
            [(writer.grouping.index.get((label, scope)), q) for q, label, scope in anchors],
        )
