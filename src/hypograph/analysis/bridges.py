"""Pairs of concepts that share a neighbour, with no cap on hubs and no n × n matrix."""

from collections.abc import Iterator

import numpy as np

from hypograph.graph.network import Network
from hypograph.models.embedder import Vectors

_BLOCK = 1 << 21
_PAIRS_A_PASS = 150_000_000
_HASH = np.uint64(0x9E3779B97F4A7C15)


def _neighbourhoods(
    network: Network, edge_values: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of nodes of one degree: rows of their sorted neighbours, and of those edges'
    values."""
    centres, others = np.concatenate([network.edges, network.edges[:, ::-1]]).T
    degrees = network.degrees()[centres]
    order = np.lexsort((others, centres, degrees))
    others, values = others[order], np.tile(edge_values, 2)[order]
    sizes, starts, counts = np.unique(degrees[order], return_index=True, return_counts=True)
    for degree, start, count in zip(sizes, starts, counts, strict=True):
        step = degree * max(1, _BLOCK // (degree * max(degree, 1024)))
        for at in range(start, start + count, step) if degree > 1 else ():
            part = slice(at, min(at + step, start + count))
            yield others[part].reshape(-1, degree), values[part].reshape(-1, degree)


def _row_blocks(degree: int) -> Iterator[tuple[slice, np.ndarray]]:
    """Rows of the degree × degree table, each block with its mask of the columns right of the
    diagonal."""
    step = max(1, _BLOCK // degree)
    for start in range(0, degree, step):
        rows = np.arange(start, min(start + step, degree))
        yield slice(start, start + step), rows[:, None] < np.arange(start, degree)


def _distinct(keys: np.ndarray, network: Network) -> np.ndarray:
    """Among sorted pair keys, where each pair without a direct edge first stands."""
    first = np.ones(len(keys), dtype=bool)
    first[1:] = keys[1:] != keys[:-1]
    direct = network.keys(network.edges)
    places = np.minimum(np.searchsorted(keys, direct), max(len(keys) - 1, 0))
    if len(keys):
        first[places[keys[places] == direct]] = False
    return first


def _pair_count(network: Network) -> int:
    degrees = network.degrees()
    return int((degrees * (degrees - 1) // 2).sum())


def recombinations(
    network: Network, vectors: Vectors, below: float, checkpoints: np.ndarray
) -> np.ndarray:
    """How many bridged pairs with a cosine under `below` were born by each checkpoint."""
    slots = len(checkpoints) + 1
    births = np.zeros(slots, dtype=np.int64)
    # Enormous hubs are taken in several passes, to bound the memory.
    passes = 1 + _pair_count(network) // _PAIRS_A_PASS
    for turn in range(passes):
        found = [np.empty(0, dtype=np.int64)]
        for others, born in _neighbourhoods(
            network, np.searchsorted(checkpoints, network.edge_born)
        ):
            around = vectors[others]
            for rows, upper in _row_blocks(others.shape[1]):
                atypical = (around[:, rows] @ around[:, rows.start :].mT < below) & upper
                if passes > 1:
                    atypical &= (others[:, rows] % passes == turn)[..., None]
                centre, first, second = np.nonzero(atypical)
                first, second = first + rows.start, second + rows.start
                keys = others[centre, first] * network.size + others[centre, second]
                found.append(keys * slots + np.maximum(born[centre, first], born[centre, second]))
        stamped = np.concatenate(found)
        del found
        stamped.sort()
        births += np.bincount(
            stamped[_distinct(stamped // slots, network)] % slots, minlength=slots
        )
    return np.cumsum(births)[:-1]


def bridged_pairs(network: Network, most: int) -> np.ndarray:
    """All pairs two steps apart or, if there may be over `most`, an even sample of them."""
    share = min(1.0, most / max(_pair_count(network), 1))
    found = [np.empty(0, dtype=np.int64)]
    for others, _ in _neighbourhoods(network, network.edge_born):
        for rows, upper in _row_blocks(others.shape[1]):
            keys = (others[:, rows, None] * network.size + others[:, None, rows.start :])[
                :, upper
            ].ravel()
            # By hash, so that a pair with many bridges is no likelier to be kept.
            found.append(keys[(keys.view(np.uint64) * _HASH) >> np.uint64(32) < int(share * 2**32)])
    keys = np.sort(np.concatenate(found))
    return np.column_stack(np.divmod(keys[_distinct(keys, network)], network.size))
