"""Intervals and tests that several analyses share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

_RESAMPLES = 5000


def mean_interval(values: Sequence[Any] | np.ndarray, seed: int = 0) -> dict[str, Any]:
    """The mean, with its 95% bootstrap interval. With too few values, these are None."""
    data = np.asarray(values, dtype=float)
    low = high = None
    if len(data) > 1:
        random = np.random.default_rng(seed)
        block = max(1, 2_000_000 // len(data))
        sizes = (min(block, _RESAMPLES - start) for start in range(0, _RESAMPLES, block))
        means = [random.choice(data, (size, len(data))).mean(axis=1) for size in sizes]
        low, high = np.percentile(np.concatenate(means), [2.5, 97.5]).tolist()
    return {
        "mean": float(data.mean()) if len(data) else None,
        "low": low,
        "high": high,
        "n": len(data),
    }


def interval_text(interval: dict[str, Any], digits: int = 3) -> str:
    if interval["mean"] is None:
        return "–"
    mean = f"{interval['mean']:.{digits}f}"
    if interval["low"] is None:
        return mean
    return f"{mean} [{interval['low']:.{digits}f}, {interval['high']:.{digits}f}]"


def against_null(observed: float, draws: np.ndarray) -> dict[str, Any]:
    """z, and the two-sided p = (1 + draws at least as extreme) / (1 + draws)."""
    mean, deviation = float(draws.mean()), float(draws.std())
    # The observation is one more draw under the null, so it shares in the centre.
    centre = (draws.sum() + observed) / (len(draws) + 1)
    extreme = int((np.abs(draws - centre) >= abs(observed - centre) - 1e-9).sum())
    return {
        "observed": float(observed),
        "null_mean": mean,
        "null_sd": deviation,
        "z": (float(observed) - mean) / deviation if deviation > 1e-9 else None,
        "p": (1 + extreme) / (1 + len(draws)),
    }
