"""The paper's four programmatic rewards, exactly. Each lies in [0, 1]."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from hypograph.models.embedder import Vectors
from hypograph.trace import Graph
from hypograph.trace.parser import StrictReading

_Adjacency = Mapping[str, set[str]]


def format_reward(reading: StrictReading) -> float:
    def share(**weights: float) -> float:
        return sum(weight for name, weight in weights.items() if name in reading.sections)

    reward = share(think=0.15, brainstorm=0.10, graph=0.15)
    if reading.graph is not None:
        reward += 0.20 + share(patterns=0.15, synthesis=0.15) + 0.10 * bool(reading.graph.nodes)
    return min(reward, 1.0)


def validity_reward(graph: Graph) -> float:
    ids = {node.id for node in graph.nodes}
    if not ids:
        return 0.1
    valid = _valid_pairs(graph)
    reward = 0.3 + 0.3 * bool(valid) + 0.2 * (len(valid) / len(graph.edges) if graph.edges else 1)
    reward += 0.1 * all(source != target for source, target in valid)
    return min(reward + 0.1 * _connected(ids, _undirected(valid)), 1.0)


def diversity_texts(graph: Graph) -> list[str]:
    statements = [" ".join(edge) for edge in graph.edges if edge.relation]
    return [node.id for node in graph.nodes if node.id] + statements


def diversity_reward(vectors: Vectors) -> float:
    """`vectors` are the unit embeddings of `diversity_texts`."""
    if (count := len(vectors)) < 2:
        return 0.3
    total = vectors.sum(axis=0, dtype=np.float64)
    mean_cosine = float(total @ total - count) / (count * (count - 1))
    return clip(0.9 * clip(1 - (mean_cosine - 0.15) / 0.35) + min(0.1, count / 100))


def structure_reward(graph: Graph) -> float:
    ids = {node.id for node in graph.nodes}
    if not (n := len(ids)):
        return 0.0
    pairs = set(_valid_pairs(graph))
    neighbours = _undirected(pairs)
    connected = _connected(ids, neighbours)
    size = 0.2 * min(n, 20) / 20 if n >= 5 else 0.1 * n / 5
    density = min(0.2, 2 * len(pairs) / (n * (n - 1))) if n > 1 else 0
    internal = len({source for source, _ in pairs} & {target for _, target in pairs})
    if (length := _longest_path(ids, pairs)) is None and connected:
        length = 0
        for start in ids:
            if (length := max(length, len(_layers(start, neighbours)) - 1)) >= 6:
                break
    depth = 0.1 if length is None else 0.2 * min(length, 6) / 6
    return clip(size + density + (0.3 * internal / n if n > 2 else 0) + depth + 0.1 * connected)


def clip(value: float) -> float:
    return min(1.0, max(0.0, value))


def _valid_pairs(graph: Graph) -> list[tuple[str, str]]:
    ids = {node.id for node in graph.nodes}
    return [(source, target) for source, _, target in graph.edges if {source, target} <= ids]


def _undirected(pairs: Iterable[tuple[str, str]]) -> _Adjacency:
    neighbours = defaultdict(set)
    for source, target in pairs:
        neighbours[source].add(target)
        neighbours[target].add(source)
    return neighbours


def _layers(start: str, neighbours: _Adjacency) -> list[set[str]]:
    layers, seen = [{start}], {start}
    while reached := {other for node in layers[-1] for other in neighbours[node]} - seen:
        layers.append(reached)
        seen |= reached
    return layers


def _connected(ids: set[str], neighbours: _Adjacency) -> bool:
    return sum(map(len, _layers(next(iter(ids)), neighbours))) == len(ids)


def _longest_path(ids: set[str], pairs: set[tuple[str, str]]) -> int | None:
    """In edges; None if there is a cycle."""
    effects, waiting = defaultdict(list), dict.fromkeys(ids, 0)
    for source, target in pairs:
        effects[source].append(target)
        waiting[target] += 1
    lengths = {node: 0 for node in ids if not waiting[node]}
    ready = list(lengths)
    for node in ready:
        for target in effects[node]:
            lengths[target] = max(lengths.get(target, 0), lengths[node] + 1)
            waiting[target] -= 1
            if not waiting[target]:
                ready.append(target)
    return max(lengths.values()) if len(ready) == len(ids) else None
