"""The three null models, and the comparison of edges, bridges and random pairs."""

from typing import Any

import numpy as np
from scipy import sparse

from hypograph.analysis.bridges import bridged_pairs
from hypograph.graph.geometry import CosineSpread, pair_cosines
from hypograph.graph.idea_graph import IdeaGraph, relation_key
from hypograph.graph.network import CommunityMethod, Network
from hypograph.models.embedder import Vectors
from hypograph.stats import against_null

_FAMILY_RELATIONS = 10
_MOST_BRIDGES = 200_000
_RANDOM_PAIRS = 20_000


class MotifCounter:
    """Counts each pair of relations along A → B → C, with A ≠ C, without listing the paths."""

    def __init__(self, sources: np.ndarray, targets: np.ndarray, kinds: int) -> None:
        self._sources, self._targets, self._kinds = sources, targets, kinds
        self._size = int(max(sources.max(), targets.max())) + 1
        ones, edges = np.ones(len(sources), dtype=np.int64), np.arange(len(sources))
        keys, pairs = np.unique(
            [sources * self._size + targets, targets * self._size + sources], return_inverse=True
        )
        there, back = (
            sparse.csr_array((ones, (edges, row)), (len(edges), len(keys)))
            for row in pairs.reshape(2, -1)
        )
        self._returns = (there @ back.T).tocoo().coords

    def count(self, relations: np.ndarray) -> sparse.csr_array:
        def table(
            rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]
        ) -> sparse.csr_array:
            return sparse.csr_array((np.ones(len(rows), dtype=np.int64), (rows, columns)), shape)

        kinds, size = self._kinds, self._size
        paths = table(relations, self._targets, (kinds, size)) @ table(
            self._sources, relations, (size, kinds)
        )
        return paths - table(
            relations[self._returns[0]], relations[self._returns[1]], (kinds, kinds)
        )


def motif_null(
    graph: IdeaGraph, random: np.random.Generator, draws: int = 200
) -> list[dict[str, Any]]:
    """Every pair of relations that occurs, against shuffled labels.

    Among hundreds of pairs some are extreme by chance. `family_p` allows for that, by the largest
    |z| of each draw, over the pairs of the ten commonest relations.
    """
    links = [link for link in graph.links if link.source != link.target]
    names, relations, uses = np.unique(
        [relation_key(link.relation) for link in links], return_inverse=True, return_counts=True
    )
    sources, targets = np.array([(link.source, link.target) for link in links]).T
    counter = MotifCounter(sources, targets, len(names))
    common = np.argsort(-uses, kind="stable")[:_FAMILY_RELATIONS]
    family = (common[:, None] * len(names) + common).ravel()
    first, second = counter.count(relations).nonzero()
    keys = np.union1d(first.astype(np.int64) * len(names) + second, family)
    cells = np.divmod(keys, len(names))
    orders = (random.permutation(relations) if draw else relations for draw in range(draws + 1))
    counts = np.array([_sorted(counter.count(order))[cells] for order in orders], dtype=np.float32)

    members = np.flatnonzero(np.isin(keys, family))
    among = counts[:, members]
    scores = np.abs(among - among.mean(axis=0)) / np.maximum(among.std(axis=0), 1e-9)
    family_p = dict(
        zip(
            members,
            (scores.max(axis=1)[:, None] >= scores[0] - 1e-6).mean(axis=0).tolist(),
            strict=True,
        )
    )
    rows = [
        {
            "first": str(names[cells[0][at]]),
            "second": str(names[cells[1][at]]),
            **against_null(counts[0, at], counts[1:, at].astype(float)),
            "family_p": family_p.get(at),
        }
        for at in np.flatnonzero(counts[0])
    ]
    return sorted(rows, key=lambda row: -row["observed"])


def _sorted(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.sort_indices()
    return matrix


def modularity_null(
    network: Network,
    method: CommunityMethod,
    seed: int,
    random: np.random.Generator,
    draws: int = 100,
) -> dict[str, Any]:
    def best(graph: Network) -> float:
        return graph.modularity(graph.communities(method, seed))

    values = np.array([best(network.rewired(random)) for _ in range(draws)])
    return against_null(best(network), values) | {"method": method, "draws": values.tolist()}


def homophily_null(
    network: Network, vectors: Vectors, random: np.random.Generator, draws: int = 500
) -> dict[str, Any]:
    def mean_cosine(placing: np.ndarray) -> float:
        return float(pair_cosines(vectors, *placing[network.edges.T]).mean(dtype=np.float64))

    values = np.array([mean_cosine(random.permutation(network.size)) for _ in range(draws)])
    return against_null(mean_cosine(np.arange(network.size)), values) | {"draws": values.tolist()}


def pair_comparison(
    network: Network, vectors: Vectors, random: np.random.Generator
) -> dict[str, Any]:
    """The z of each kind of pair, and Mann–Whitney tests between the kinds."""
    from scipy.stats import mannwhitneyu

    first = random.integers(0, network.size, _RANDOM_PAIRS)
    second = (first + random.integers(1, network.size, _RANDOM_PAIRS)) % network.size
    pairs = {
        "edges": network.edges,
        "bridges": bridged_pairs(network, _MOST_BRIDGES),
        "random": np.column_stack([first, second]),
    }
    spread, bins = CosineSpread.of(vectors), np.linspace(-4, 8, 49)
    z = {
        name: spread.z(pair_cosines(vectors, *ends.T)).astype(float)
        for name, ends in pairs.items()
        if len(ends)
    }
    tests = [
        (one, other, mannwhitneyu(z[one], z[other], method="asymptotic"))
        for one, other in (("edges", "bridges"), ("edges", "random"), ("bridges", "random"))
        if one in z and other in z
    ]
    return {
        "cosine_mean": spread.mean,
        "cosine_sd": spread.deviation,
        "bins": bins.tolist(),
        "groups": {
            name: {
                "pairs": len(values),
                "mean_z": float(values.mean()),
                "atypical_share": float((values < -1).mean()),
                "histogram": np.histogram(values.clip(-4, 8), bins)[0].tolist(),
            }
            for name, values in z.items()
        },
        "tests": [
            {
                "first": one,
                "second": other,
                "u": float(test.statistic),
                "p": float(np.nan_to_num(test.pvalue, nan=1)),
            }
            for one, other, test in tests
        ],
    }
