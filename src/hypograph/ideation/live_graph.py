"""What the strategies need to know of the growing graph, kept current link by link."""

import heapq
from collections import Counter
from collections.abc import Iterable

import numpy as np

from hypograph.graph.writer import Writer
from hypograph.ideation.betweenness import betweenness

# Rankings of the whole graph are made again when it has grown by this factor, which keeps
# their cost an iteration flat.
_REFRESH_GROWTH = 1.1


class LiveGraph:
    """Concepts are known by their founding term. One is visited once a question is about it."""

    def __init__(self, writer: Writer, seed: int) -> None:
        self._writer, self._seed = writer, seed
        self._pairs: dict[tuple[int, int], None] = {}
        self._seen_terms = 0
        self._named: list[int] = []
        self._vector_sum: np.ndarray | float = 0.0
        self._by_degree: list[tuple[int, int]] = []
        self._by_alignment: list[tuple[float, int]] = []
        self._by_betweenness: list[int] = []
        self._aligned = self._aligned_at = self._betweenness_at = 0
        self.degree: Counter[int] = Counter()
        anchors = writer.store.rows("SELECT anchor FROM questions WHERE anchor IS NOT NULL")
        self.visited = {self.concept(term) for (term,) in anchors}
        self.extend(writer.store.rows("SELECT source, target FROM statements"))

    def concept(self, term: int) -> int:
        return self._writer.grouping.founder[term]

    def label(self, concept: int) -> str:
        return self._writer.grouping.label(concept)

    @property
    def named(self) -> list[int]:
        """The concepts that a question can name: all but undefined symbols."""
        return self._named

    def extend(self, term_pairs: Iterable[tuple[int, int]]) -> None:
        grouping = self._writer.grouping
        for source, target in term_pairs:
            pair = (self.concept(source), self.concept(target))
            if pair not in self._pairs and pair[0] != pair[1]:
                self._pairs[pair] = None
                self.degree.update(pair)
        for term in range(self._seen_terms, len(grouping.terms)):
            if term in grouping.members and (
                not grouping.terms[term].scope or term in grouping.names
            ):
                self._named.append(term)
                self._vector_sum = self._vector_sum + self._writer.vectors[term].astype(float)
                heapq.heappush(self._by_degree, (self.degree[term], term))
        self._seen_terms = len(grouping.terms)

    def visit_lowest_degree(self) -> int | None:
        while self._by_degree:
            degree, concept = heapq.heappop(self._by_degree)
            if degree != self.degree[concept]:
                heapq.heappush(self._by_degree, (self.degree[concept], concept))
            elif self._visit(concept):
                return concept
        return None

    def visit_hub(self) -> int | None:
        """The unvisited concept of highest betweenness."""
        if len(self._pairs) > self._betweenness_at * _REFRESH_GROWTH:
            self._betweenness_at = len(self._pairs)
            scores = betweenness(np.array(list(self._pairs)), self._seen_terms, self._seed)
            named = np.array(self._named, dtype=int)[::-1]
            self._by_betweenness = named[np.argsort(scores[named], kind="stable")].tolist()
        while self._by_betweenness:
            if self._visit(concept := self._by_betweenness.pop()):
                return concept
        return None

    def visit_outlier(self) -> int | None:
        """The unvisited concept least aligned with the centroid."""
        if len(self._named) > self._aligned_at * _REFRESH_GROWTH:
            self._aligned_at, self._aligned, self._by_alignment = len(self._named), 0, []
        if fresh := self._named[self._aligned :]:
            centroid = np.float32(self._vector_sum / np.linalg.norm(self._vector_sum))
            for entry in zip((self._writer.vectors[fresh] @ centroid).tolist(), fresh, strict=True):
                heapq.heappush(self._by_alignment, entry)
            self._aligned = len(self._named)
        while self._by_alignment:
            if self._visit(concept := heapq.heappop(self._by_alignment)[1]):
                return concept
        return None

    def most_dissimilar(self, concept: int) -> int | None:
        grouping, vectors = self._writer.grouping, self._writer.vectors
        cosines = vectors @ vectors[concept]
        while cosines[term := int(cosines.argmin())] < 2:
            if not grouping.terms[term].scope and self.concept(term) != concept:
                return self.concept(term)
            cosines[term] = 2
        return None

    def _visit(self, concept: int) -> bool:
        unvisited = concept not in self.visited
        self.visited.add(concept)
        return unvisited
