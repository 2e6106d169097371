"""Where to draw things: the whole graph by forces, and one trace's graph in rows."""

import numpy as np
from scipy import fft

from hypograph.graph.network import Network
from hypograph.trace import Graph

_GRID = 192
_STEPS = 150
_GRAVITY = 0.35
_ROW = 4


def force_layout(network: Network, start: np.ndarray) -> np.ndarray:
    """Edges pull and nodes repel. Repulsion is solved on a grid, so a step is linear in the
    nodes."""
    count = network.size
    places = start / max(start.std(), 1e-9) * count**0.5 / 2
    places += np.random.default_rng(0).normal(size=(count, 2))
    points = places[:, 0] + 1j * places[:, 1]
    offsets = fft.fftfreq(2 * _GRID, 1 / (2 * _GRID))
    apart = offsets[:, None] + 1j * offsets
    kernel = fft.fft2((apart / np.maximum(np.abs(apart) ** 2, 1)).astype(np.complex64))
    first, second = network.edges.T
    inertia = 1 + network.degrees()
    for step in range(_STEPS):
        points -= points.mean()
        pull = np.zeros(count, dtype=complex)
        np.add.at(pull, first, points[second] - points[first])
        np.add.at(pull, second, points[first] - points[second])
        move = (_repulsion(points, kernel) + 2 * pull - _GRAVITY * points) / (2.5 * inertia)
        limit = 0.05 + 0.2 * count**0.5 * (1 - step / _STEPS) ** 3
        points += move * np.minimum(1, limit / np.maximum(np.abs(move), 1e-9))
    return np.column_stack([points.real, points.imag])


def _repulsion(points: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    cell = 2 * max(np.abs(points).max(), 1e-9) / (_GRID - 3)
    (x_share, x), (y_share, y) = (
        np.modf(side / cell + _GRID / 2 - 1) for side in (points.real, points.imag)
    )
    cells = np.array([(x + dx) * 2 * _GRID + y + dy for dx in (0, 1) for dy in (0, 1)], dtype=int)
    weights = np.array([wx * wy for wx in (1 - x_share, x_share) for wy in (1 - y_share, y_share)])
    density = np.bincount(cells.ravel(), weights.ravel(), kernel.size).astype(np.float32)
    field = fft.ifft2(fft.fft2(density.reshape(kernel.shape)) * kernel).ravel()
    return np.asarray((field[cells] * weights).sum(axis=0) / cell)


def row_layout(graph: Graph) -> dict[str, tuple[float, int]]:
    """Each node's (column, row), with causes above their effects wherever no loop prevents it."""
    causes: dict[str, set[str]] = {node.id: set() for node in graph.nodes}
    for source, _, target in graph.edges:
        causes[target] |= {source} - {target}
    places: dict[str, tuple[float, int]] = {}

    def below(name: str) -> float:
        columns = [places[cause][0] for cause in causes[name] if cause in places]
        return sum(columns) / max(len(columns), 1)

    row = 0
    while waiting := {
        name: len(causes[name] - places.keys()) for name in causes if name not in places
    }:
        ready = [name for name, unplaced in waiting.items() if not unplaced]
        # A node whose causes are drawn comes before a new root, which keeps links short.
        ready = sorted(ready, key=lambda name: not causes[name])[:_ROW] or [
            min(waiting, key=waiting.__getitem__)
        ]
        stagger = 0.25 * (-1) ** row * (len(ready) < 3)
        for column, name in enumerate(sorted(ready, key=below)):
            places[name] = (column - (len(ready) - 1) / 2 + stagger, row)
        row += 1
    return places
