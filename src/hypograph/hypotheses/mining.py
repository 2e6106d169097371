"""Finds the four kinds of hypothesis. Each miner yields its candidates, the best first."""

import heapq
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hypograph.graph.geometry import CosineSpread, pair_cosines
from hypograph.hypotheses.causal import CausalGraph, matches
from hypograph.models.embedder import Vectors, unit

# Through one concept, only this many of the weightiest arrows in and out are followed.
_BEAM = 30
_THIRD_LINK_BEAM = 6
_PATHS_EXTENDED = 20_000
_CHAINS_SCORED = 60_000
_THIRD_LINK_DISCOUNT = 0.7
_DIRECT_CONFLICT_BONUS = 1.5


class Candidate(NamedTuple):
    """`first_path` is, in a conflict, how many of the arrows form the path that raises."""

    score: float
    arrows: tuple[int, ...]
    surprise: float | None = None
    first_path: int = 0


def _ranked(scores: np.ndarray, paths: np.ndarray, first_path: int = 0) -> Iterator[Candidate]:
    for row in np.argsort(-scores, kind="stable"):
        yield Candidate(float(scores[row]), tuple(paths[row].tolist()), None, first_path)


def _merged(streams: list[Iterator[Candidate]]) -> Iterator[Candidate]:
    return heapq.merge(*streams, key=lambda candidate: -candidate.score)


class Miner:
    def __init__(self, causal: CausalGraph, vectors: Vectors) -> None:
        self.causal, self.vectors = causal, vectors

    def bridges(self) -> Iterator[Candidate]:
        causal = self.causal
        two = causal.extended(causal.strongest(causal.effect, _BEAM)[:, None], _BEAM)
        two = two[causal.cause[two[:, 0]] != causal.effect[two[:, 1]]]
        three = causal.extended(self._best(two, _PATHS_EXTENDED), _THIRD_LINK_BEAM)
        three = three[(causal.cause[three] != causal.effect[three[:, 2:]]).all(axis=1)]
        spread = CosineSpread.of(self.vectors)
        return _merged(
            [self._bridges(two, spread, 1), self._bridges(three, spread, _THIRD_LINK_DISCOUNT)]
        )

    def _best(self, paths: np.ndarray, count: int) -> np.ndarray:
        return np.asarray(paths[np.argsort(-self.causal.strength(paths), kind="stable")[:count]])

    def _bridges(
        self, paths: np.ndarray, spread: CosineSpread, discount: float
    ) -> Iterator[Candidate]:
        causal, concepts = self.causal, self.causal.graph.concepts
        home = np.array([traces[0] for traces in causal.traces], dtype=int)
        paths = self._best(paths[(home[paths] != home[paths[:, :1]]).any(axis=1)], _CHAINS_SCORED)
        starts, ends = causal.cause[paths[:, 0]], causal.effect[paths[:, -1]]
        z = spread.z(pair_cosines(self.vectors, starts, ends))
        paths, z = paths[z < -1], z[z < -1]
        scores = discount * np.sqrt(-z) * causal.strength(paths) * self._coherence(paths)
        for row in np.argsort(-scores, kind="stable"):
            arrows = paths[row].tolist()
            start, end = concepts[causal.cause[arrows[0]]], concepts[causal.effect[arrows[-1]]]
            # If one trace holds both ends, it has had its chance to join them.
            if set(start.traces).isdisjoint(end.traces):
                yield Candidate(float(scores[row]), tuple(arrows), float(-z[row]))

    @cached_property
    def _contexts(self) -> tuple[Vectors, np.ndarray]:
        """What each trace is about, and for each arrow the row of its first trace."""
        concepts = self.causal.graph.concepts
        members: dict[int, list[int]] = {}
        for place, concept in enumerate(concepts):
            for trace in concept.traces:
                members.setdefault(trace, []).append(place)
        rows = {trace: row for row, trace in enumerate(members)}
        sums = np.array([self.vectors[places].sum(axis=0) for places in members.values()])
        return unit(sums), np.array([rows[traces[0]] for traces in self.causal.traces], dtype=int)

    def _coherence(self, paths: np.ndarray) -> np.ndarray:
        """Links from traces about unrelated systems may share a word and still not meet."""
        contexts, home = self._contexts
        joints = [
            pair_cosines(contexts, home[paths[:, at]], home[paths[:, at + 1]])
            for at in range(paths.shape[1] - 1)
        ]
        return np.asarray(np.clip(np.min(joints, axis=0), 0.05, 0.85) ** 2 / 0.85**2)

    @cached_property
    def _routes(self) -> list[np.ndarray]:
        """Signed paths of one and of two links: the best for each start, end and sign."""
        causal = self.causal
        two = causal.extended(causal.strongest(causal.effect, _BEAM, True)[:, None], _BEAM, True)
        two = self._best(two[causal.cause[two[:, 0]] != causal.effect[two[:, 1]]], len(two))
        signed_keys = 2 * self._keys(two) + (causal.sign[two].prod(axis=1) > 0)
        routes = (
            np.flatnonzero(causal.sign)[:, None],
            two[np.unique(signed_keys, return_index=True)[1]],
        )
        return [paths[np.argsort(self._keys(paths), kind="stable")] for paths in routes]

    def _keys(self, paths: np.ndarray, backwards: bool = False) -> np.ndarray:
        ends = self.causal.cause[paths[:, 0]], self.causal.effect[paths[:, -1]]
        return self.causal.pair_keys(*(ends[::-1] if backwards else ends))

    def _scored(
        self, paths: np.ndarray, bonus: float = 1, first_path: int = 0
    ) -> Iterator[Candidate]:
        length = 0.85 ** (paths.shape[1] - 2)
        scores = bonus * length * self.causal.strength(paths) * self._coherence(paths)
        return _ranked(scores, paths, first_path)

    def conflicts(self) -> Iterator[Candidate]:
        streams = []
        for up in (paths[self.causal.sign[paths].prod(axis=1) > 0] for paths in self._routes):
            for down in (paths[self.causal.sign[paths].prod(axis=1) < 0] for paths in self._routes):
                rows, places = matches(self._keys(up), self._keys(down))
                both = np.column_stack([up[rows], down[places]])
                if both.shape[1] == 4:
                    # Through one middle concept, it is only a direct conflict over again.
                    both = both[self.causal.effect[both[:, 0]] != self.causal.effect[both[:, 2]]]
                bonus = _DIRECT_CONFLICT_BONUS if both.shape[1] == 2 else 1
                streams.append(self._scored(both, bonus, up.shape[1]))
        return _merged(streams)

    def tradeoffs(self) -> Iterator[Candidate]:
        causal = self.causal
        arrows = causal.strongest(2 * causal.cause + (causal.sign > 0), _THIRD_LINK_BEAM, True)
        up, down = arrows[causal.sign[arrows] > 0], arrows[causal.sign[arrows] < 0]
        rows, places = matches(causal.cause[up], causal.cause[down])
        pairs = np.column_stack([up[rows], down[places]])
        # Outcomes that are nearly one thing make a conflict, and no trade-off.
        return self._scored(pairs[pair_cosines(self.vectors, *causal.effect[pairs].T) < 0.85])

    def loops(self) -> Iterator[Candidate]:
        one, two = self._routes
        streams = []
        for out, back in ((one, one), (two, one), (two, two)):
            rows, places = matches(self._keys(out, backwards=True), self._keys(back))
            cycles = np.column_stack([out[rows], back[places]])
            visited = np.sort(self.causal.cause[cycles], axis=1)
            streams.append(self._scored(cycles[(visited[:, 1:] != visited[:, :-1]).all(axis=1)]))
        return _merged(streams)
