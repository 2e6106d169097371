"""Cosines among a run's concepts, without an n × n matrix."""

from typing import NamedTuple

import numpy as np

from hypograph.models.embedder import Vectors

_BLOCK = 8192
# Pairs of rows that fit in the processor's cache together.
_PAIRS = 256


class CosineSpread(NamedTuple):
    """The exact mean and population deviation of the cosines of all pairs."""

    mean: float
    deviation: float

    @classmethod
    def of(cls, vectors: Vectors) -> "CosineSpread":
        if (count := len(vectors)) < 2:
            return cls(0.0, 0.0)
        total, gram = vectors.sum(axis=0, dtype=np.float64), _gram(vectors)
        pairs = count * (count - 1)
        mean = (total @ total - count) / pairs
        return cls(float(mean), float(np.sqrt(max(((gram**2).sum() - count) / pairs - mean**2, 0))))

    @property
    def atypical_below(self) -> float:
        return self.mean - self.deviation if self.deviation > 1e-3 else -np.inf

    def z(self, cosines: np.ndarray) -> np.ndarray:
        scale = self.deviation if self.deviation > 1e-3 else np.inf
        return np.asarray((cosines - self.mean) / scale)


def _gram(vectors: Vectors) -> np.ndarray:
    blocks = (
        vectors[start : start + _BLOCK].astype(float) for start in range(0, len(vectors), _BLOCK)
    )
    return np.asarray(sum(block.T @ block for block in blocks))


def pair_cosines(vectors: Vectors, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    cosines = np.empty(len(first), dtype=np.float32)
    for start in range(0, len(first), _PAIRS):
        part = slice(start, start + _PAIRS)
        cosines[part] = np.vecdot(vectors[first[part]], vectors[second[part]])
    return cosines


def principal_plane(vectors: Vectors) -> np.ndarray:
    """Each vector's coordinates on the first two principal components."""
    mean = vectors.mean(axis=0, dtype=np.float64)
    axes = np.linalg.eigh(_gram(vectors) / len(vectors) - np.outer(mean, mean))[1][:, :-3:-1]
    return np.asarray(vectors @ axes.astype(np.float32) - mean @ axes)
