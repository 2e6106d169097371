"""Decides which earlier label, if any, names the same thing as a new one.

The paper merges any two labels at cosine 0.85 or more, which fuses opposites and unrelated
symbols. By default the embedding can only confirm a merge that the wording allows.
"""

from collections import defaultdict
from typing import Literal, Protocol

import numpy as np

from hypograph.graph.wording import same_concept, wording
from hypograph.models.embedder import Vectors

MergePreset = Literal["careful", "paper"]
PAPER_THRESHOLD = 0.85


class Matcher(Protocol):
    """Terms are numbered by their row in `vectors`."""

    def match(self, term: int, label: str, vectors: Vectors) -> int | None:
        """The earlier term that this one is a spelling of."""

    def remember(self, term: int, label: str, twin: int | None) -> None: ...


class WordingMatcher:
    """Two hash look-ups find the candidates, so a merge costs the same in a run of any size."""

    def __init__(self) -> None:
        self._labels: dict[int, str] = {}
        self._founders: dict[int, int] = {}
        self._buckets: dict[str, list[int]] = defaultdict(list)

    def match(self, term: int, label: str, vectors: Vectors) -> int | None:
        new = wording(label)
        for earlier in self._buckets.get(new.joined, []) + self._buckets.get("~" + new.roots, []):
            known = wording(self._labels[earlier])
            # "co2 uptake" must not chain "CO2 uptake" to "Co2 uptake".
            founder = wording(self._labels[self._founders[earlier]])
            clashes = founder.cased and new.cased and founder.cased != new.cased
            if not clashes and same_concept(new, known, float(vectors[term] @ vectors[earlier])):
                return earlier
        return None

    def remember(self, term: int, label: str, twin: int | None) -> None:
        self._labels[term] = label
        founder = term if twin is None else self._founders[twin]
        self._founders[term] = founder
        if wording(label).cased and not wording(self._labels[founder]).cased:
            self._labels[founder] = label
        self._buckets[wording(label).joined].append(term)
        self._buckets["~" + wording(label).roots].append(term)


class ThresholdMatcher:
    """The paper's rule: the nearest concept, if it is near enough."""

    def __init__(self) -> None:
        self._merged: list[int] = []

    def match(self, term: int, label: str, vectors: Vectors) -> int | None:
        cosines = vectors[:term] @ vectors[term]
        cosines[self._merged] = -1
        return int(np.argmax(cosines)) if term and cosines.max() >= PAPER_THRESHOLD else None

    def remember(self, term: int, label: str, twin: int | None) -> None:
        if twin is not None:
            self._merged.append(term)


def matcher_for(preset: MergePreset) -> Matcher:
    return ThresholdMatcher() if preset == "paper" else WordingMatcher()
