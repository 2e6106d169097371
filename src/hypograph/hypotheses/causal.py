"""The idea graph as signed arrows from cause to effect, each with a weight."""

import math
import re
from dataclasses import dataclass

import numpy as np

from hypograph.graph.idea_graph import Concept, IdeaGraph, Link
from hypograph.trace.notation import is_symbol

_WORD = re.compile(r"[^\W\d_]+")


def _with_plurals(text: str) -> frozenset[str]:
    return frozenset(
        form for word in text.split() for form in (word, f"{word}s", re.sub("y$", "ies", word))
    )


# Words that name a part of an argument, and nothing that a laboratory could vary or measure.
_GENERIC = _with_plurals(
    "performance property behavior behaviour effect mechanism factor variable parameter process "
    "system structure material model prediction outcome result response design principle strategy "
    "tradeoff trade off hidden key overall macroscopic mechanical physical quality efficiency "
    "sample case type regime state condition mode paradox discrepancy assumption hypothesis "
    "mediator interaction dynamic constraint function change difference transition observation "
    "experiment trend rule scaling the of and high low local global optimal effective"
)
_ARGUMENT_HEADS = _with_plurals(
    "model prediction hypothesis assumption paradox discrepancy rule theory equivalence"
)
_UNSIGNED_WEIGHT = 0.5


def specificity(concept: Concept) -> float:
    """0 for a label that names nothing testable, up to 1 for several particular words."""
    words = _WORD.findall(concept.label.lower())
    particular = [word for word in words if len(word) > 1 and word not in _GENERIC]
    if concept.local or not particular or words[-1] in _ARGUMENT_HEADS:
        return 0.0
    if len(words[-1]) == 1 and concept.label[-1].isupper():
        return 0.0  # "pipeline A" belongs to one question.
    plain = 0.6 if len(particular) == 1 or is_symbol(concept.label) else 1.0
    return plain * (0.6 if len(words) > 5 or "(" in concept.label else 1.0)


@dataclass
class CausalGraph:
    """Parallel arrays, one entry an arrow. An arrow gathers all wordings of one sign."""

    graph: IdeaGraph
    cause: np.ndarray
    effect: np.ndarray
    sign: np.ndarray
    weight: np.ndarray
    links: list[list[Link]]
    traces: list[list[int]]

    @classmethod
    def of(cls, graph: IdeaGraph) -> "CausalGraph":
        specific = [specificity(concept) for concept in graph.concepts]
        arrows: dict[tuple[int, int, int], list[Link]] = {}
        for link in graph.links:
            sign, backwards, causal = link.meaning
            cause, effect = (link.target, link.source) if backwards else (link.source, link.target)
            if causal and cause != effect and specific[cause] and specific[effect]:
                arrows.setdefault((cause, effect, sign), []).append(link)
        links = list(arrows.values())
        traces = [
            group[0].traces
            if len(group) == 1
            else sorted({t for link in group for t in link.traces})
            for group in links
        ]
        causes, effects, signs = np.array(list(arrows), dtype=np.int64).reshape(-1, 3).T
        # A hub joins everything to everything, so a chain through it says less.
        degrees = np.bincount(np.concatenate([causes, effects]), minlength=len(specific))
        worth = np.sqrt(np.array(specific) / (1 + np.log1p(degrees / 8)))
        support = np.array([1 + 0.4 * math.log2(len(stated)) for stated in traces])
        weights = support * worth[causes] * worth[effects] * np.where(signs, 1, _UNSIGNED_WEIGHT)
        return cls(graph, causes, effects, signs, weights, links, traces)

    def pair_keys(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.asarray(first * len(self.graph.concepts) + second)

    def strongest(self, by: np.ndarray, count: int, signed: bool = False) -> np.ndarray:
        """The `count` weightiest arrows for each value of `by`, ordered by that value."""
        arrows = np.flatnonzero(self.sign) if signed else np.arange(len(by))
        arrows = arrows[np.lexsort((-self.weight[arrows], by[arrows]))]
        rank = np.arange(len(arrows)) - np.searchsorted(by[arrows], by[arrows])
        return np.asarray(arrows[rank < count])

    def extended(self, paths: np.ndarray, count: int, signed: bool = False) -> np.ndarray:
        """Each path, a row of arrows, followed by each of the weightiest arrows that lead on."""
        onward = self.strongest(self.cause, count, signed)
        rows, places = matches(self.effect[paths[:, -1]], self.cause[onward])
        return np.column_stack([paths[rows], onward[places]])

    def strength(self, paths: np.ndarray) -> np.ndarray:
        return np.asarray(np.exp(np.log(self.weight[paths]).mean(axis=1)))


def matches(keys: np.ndarray, sorted_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All (i, j) with keys[i] == sorted_keys[j]."""
    starts = np.searchsorted(sorted_keys, keys)
    counts = np.searchsorted(sorted_keys, keys, side="right") - starts
    rows = np.repeat(np.arange(len(keys)), counts)
    return rows, np.arange(len(rows)) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
