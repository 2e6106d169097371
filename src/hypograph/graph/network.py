"""A run as arrays: the simple undirected graph with birth times, and its communities."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hypograph.graph.idea_graph import IdeaGraph

CommunityMethod = Literal["louvain", "greedy"]


@dataclass(frozen=True)
class Network:
    """Nodes and edges stand in order of birth. An edge is a row (lower node, higher node)."""

    node_born: np.ndarray
    edges: np.ndarray
    edge_born: np.ndarray

    @classmethod
    def of(cls, graph: IdeaGraph) -> "Network":
        born: dict[tuple[int, int], int] = {}
        for link in graph.links:
            if link.source != link.target:
                born.setdefault(
                    (min(link.source, link.target), max(link.source, link.target)), link.born
                )
        return cls(
            np.array([concept.born for concept in graph.concepts], dtype=np.int64),
            np.array(list(born), dtype=np.int64).reshape(-1, 2),
            np.array(list(born.values()), dtype=np.int64),
        )

    @property
    def size(self) -> int:
        return len(self.node_born)

    def keys(self, edges: np.ndarray) -> np.ndarray:
        return np.asarray(edges[:, 0] * self.size + edges[:, 1])

    def degrees(self) -> np.ndarray:
        return np.bincount(self.edges.ravel(), minlength=self.size)

    def until(self, iteration: int) -> "Network":
        kept = self.edge_born <= iteration
        return Network(
            self.node_born[self.node_born <= iteration], self.edges[kept], self.edge_born[kept]
        )

    def rewired(self, random: np.random.Generator, swaps_an_edge: int = 2) -> "Network":
        """Every degree kept. Each round pairs all edges at random and swaps the ends that it
        can."""
        edges, wanted, half = (
            self.edges.copy(),
            swaps_an_edge * len(self.edges),
            len(self.edges) // 2,
        )
        for _ in range(20 * swaps_an_edge):
            if wanted <= 0 or not half:
                break
            first, second = random.permutation(len(edges))[: 2 * half].reshape(2, half)
            flip = random.integers(0, 2, half)
            kept = np.concatenate([edges[first, 0], edges[first, 1]])
            taken = np.concatenate([edges[second, flip], edges[second, 1 - flip]])
            new = np.column_stack([np.minimum(kept, taken), np.maximum(kept, taken)])
            keys = np.concatenate([self.keys(new), self.keys(edges)])
            _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
            free = (
                ((counts[inverse[: 2 * half]] == 1) & (kept != taken)).reshape(2, half).all(axis=0)
            )
            edges[first[free]], edges[second[free]] = new[:half][free], new[half:][free]
            wanted -= int(free.sum())
        # An edge cannot be older than its ends.
        return Network(
            self.node_born, edges, np.maximum(self.edge_born, self.node_born[edges[:, 1]])
        )

    def communities(self, method: CommunityMethod = "louvain", seed: int = 0) -> np.ndarray:
        """Each node's community."""
        labels = np.arange(self.size)
        if not len(self.edges):
            return labels
        if method == "greedy":
            import networkx as nx

            graph = nx.empty_graph(self.size)
            graph.add_edges_from(self.edges.tolist())
            for number, members in enumerate(nx.community.greedy_modularity_communities(graph)):
                labels[list(members)] = number
            return labels
        import networkit

        # More threads would make the result depend on their timing.
        networkit.setNumberOfThreads(1)
        networkit.setSeed(seed, False)
        fast = networkit.Graph(self.size)
        fast.addEdges(tuple(np.ascontiguousarray(self.edges.T, dtype=np.uint64)))
        return np.array(networkit.community.PLM(fast, par="none").run().getPartition().getVector())

    def modularity(self, labels: np.ndarray) -> float:
        ends = labels[self.edges]
        shares = np.bincount(ends.ravel()) / ends.size
        return float((ends[:, 0] == ends[:, 1]).mean() - shares @ shares)
