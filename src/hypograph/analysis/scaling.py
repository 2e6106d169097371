"""Scaling and growth: how a run's concepts, reach and structure change as it goes on."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from hypograph.analysis.bridges import recombinations
from hypograph.graph.geometry import CosineSpread, pair_cosines
from hypograph.graph.network import CommunityMethod, Network
from hypograph.models.embedder import Vectors, unit

Table = list[dict[str, Any]]
_REWIRINGS = 10


def checkpoints(last: int, count: int) -> np.ndarray:
    return np.unique(np.ceil(np.arange(1, count + 1) * last / count).astype(np.int64))


def _table(**columns: Any) -> Table:
    lists = [
        column.tolist() if isinstance(column, np.ndarray) else column for column in columns.values()
    ]
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def scaling(
    network: Network, vectors: Vectors, topic: Vectors, last: int, random: np.random.Generator
) -> Table:
    marks = checkpoints(last, 40)
    counts = np.searchsorted(network.node_born, marks, side="right")
    parts = np.split(vectors, counts)[:-1]
    sums = np.cumsum([part.sum(axis=0, dtype=np.float64) for part in parts], axis=0)
    reach = np.maximum.accumulate(1 - vectors @ topic)
    below = CosineSpread.of(vectors).atypical_below
    chance = np.array(
        [recombinations(network.rewired(random), vectors, below, marks) for _ in range(_REWIRINGS)]
    )
    return _table(
        iteration=marks,
        concepts=counts,
        # For unit vectors, the total variance is 1 less the squared length of their mean.
        volume=[
            1 - float(s @ s) / int(n) ** 2 if n else None for s, n in zip(sums, counts, strict=True)
        ],
        reach=[float(reach[count - 1]) if count else None for count in counts],
        recombinations=recombinations(network, vectors, below, marks),
        rewired_mean=chance.mean(axis=0),
        rewired_sd=chance.std(axis=0),
    )


def novelty(network: Network, vectors: Vectors) -> np.ndarray:
    """Each concept's distance from the centroid of those born before it; NaN for the first."""
    distances, total = np.full(network.size, np.nan), np.zeros(vectors.shape[1])
    starts = np.unique(network.node_born, return_index=True)[1]
    for start, end in zip(starts, [*starts[1:], network.size], strict=True):
        if start:
            distances[start:end] = 1 - vectors[start:end] @ unit(total)
        total += vectors[start:end].sum(axis=0)
    return distances


def closing_edges(network: Network) -> np.ndarray:
    """Whether each edge joined two nodes that a path already joined."""
    groups = DisjointSet(range(network.size))
    return np.array([not groups.merge(*edge) for edge in network.edges.tolist()], dtype=bool)


def growth(network: Network, vectors: Vectors, topic: Vectors, last: int) -> Table:
    distances, from_seed = novelty(network, vectors), 1 - vectors @ topic
    known = ~np.isnan(distances)
    novel = distances > (np.median(distances[known]) if known.any() else 0)
    closing = closing_edges(network)
    spans = 1 - pair_cosines(vectors, *network.edges.T)
    marks, rows = checkpoints(last, 25), []
    node_bins, edge_bins = (
        np.searchsorted(marks, born) for born in (network.node_born, network.edge_born)
    )
    for number, mark in enumerate(marks.tolist()):
        here, closed = node_bins == number, closing & (edge_bins == number)
        new, judged = int((here & novel).sum()), int((here & known).sum())
        quartiles = (
            np.percentile(from_seed[here], [25, 50, 75]).tolist() if here.any() else [None] * 3
        )
        rows.append(
            {
                "iteration": mark,
                "novel": new,
                "infill": judged - new,
                "novel_share": new / judged if judged else None,
                "seed_distance": float(from_seed[here].mean()) if here.any() else None,
                **dict(zip(("seed_q1", "seed_median", "seed_q3"), quartiles, strict=True)),
                "recombination_edges": int(closed.sum()),
                "recombination_distance": float(spans[closed].mean()) if closed.any() else None,
            }
        )
    return rows


def community_growth(network: Network, last: int, method: CommunityMethod, seed: int) -> Table:
    rows = []
    for mark in checkpoints(last, 30).tolist():
        then = network.until(mark)
        labels = then.communities(method, seed)
        modularity = then.modularity(labels) if len(then.edges) else None
        rows.append(
            {"iteration": mark, "communities": len(set(labels.tolist())), "modularity": modularity}
        )
    return rows


def late_bloomers(network: Network, labels: list[str], last: int, count: int = 20) -> Table:
    """Concepts of the first half that gained most of their degree in the second."""
    final = network.degrees()
    gain = np.bincount(network.edges[network.edge_born > last / 2].ravel(), minlength=network.size)
    late = np.flatnonzero((network.node_born <= last / 2) & (2 * gain > final))
    late = late[np.argsort(-gain[late], kind="stable")[:count]]
    return _table(
        concept=[labels[at] for at in late],
        born=network.node_born[late],
        degree=final[late],
        gained=gain[late],
    )
