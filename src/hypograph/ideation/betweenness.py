"""Betweenness by Brandes' method, for a batch of sources at once on sparse matrices."""

import numpy as np
from numpy.typing import NDArray

# Exact up to this many nodes; beyond it, estimated from this many sources.
SOURCES = 64


def betweenness(pairs: NDArray[np.int_], size: int, seed: int) -> NDArray[np.float64]:
    """The share of shortest paths through each node, ignoring direction, up to a constant."""
    from scipy import sparse

    linked = np.unique(pairs)
    sources = np.random.default_rng(seed).permutation(linked)[:SOURCES]
    adjacency = sparse.csr_array((np.ones(len(pairs)), pairs.T), shape=(size, size))
    adjacency = (adjacency + adjacency.T).sign()

    shape = (len(sources), size)
    paths = np.zeros(shape)
    rows, columns = np.arange(len(sources)), sources
    paths[rows, columns] = 1
    levels = []
    while len(rows):
        levels.append((rows, columns))
        reached = (
            sparse.csr_array((paths[rows, columns], (rows, columns)), shape) @ adjacency
        ).tocoo()
        new = paths[reached.row, reached.col] == 0
        rows, columns = reached.row[new], reached.col[new]
        paths[rows, columns] = reached.data[new]

    dependency = np.zeros(shape)
    for far, near in zip(levels[:1:-1], levels[-2:0:-1], strict=True):
        share = sparse.csr_array(((1 + dependency[far]) / paths[far], far), shape)
        pulled = share @ adjacency
        pulled.sort_indices()
        dependency[near] = paths[near] * pulled[near]
    return np.asarray(dependency.sum(axis=0))
