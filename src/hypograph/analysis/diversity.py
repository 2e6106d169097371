"""Inter-phase diversity, with the controls that tell structure from group size."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hypograph.analysis.texts import Response, SentenceVectors
from hypograph.models.embedder import Vectors, unit
from hypograph.stats import mean_interval

_CONTROL_DRAWS = 20


def diversity(groups: Sequence[Vectors]) -> float:
    """The mean cosine distance between the centroids of the groups."""
    centroids = unit(np.array([group.mean(axis=0) for group in groups])).astype(float)
    return float(1 - (centroids @ centroids.T)[np.triu_indices(len(groups), 1)].mean())


def four_chunks(vectors: Vectors) -> list[Vectors]:
    return np.array_split(vectors, 4) if len(vectors) >= 4 else []


def groups_of(response: Response, scope: str, vectors: SentenceVectors) -> list[Vectors]:
    """The groups of a response's `trace` or `answer`; none if it has too few."""
    if scope == "trace" and response.structured:
        phases = [vectors.of(texts) for texts in response.reasoning.values()]
        return phases if len(phases) > 1 else []
    texts = response.parts.get("thinking" if scope == "trace" else "answer")
    return four_chunks(vectors.of(texts)) if texts else []


def shuffled(groups: Sequence[Vectors], random: np.random.Generator) -> float:
    """The same sentences, dealt at random into groups of the same sizes."""
    pooled, cuts = np.concatenate(groups), np.cumsum([len(group) for group in groups])[:-1]
    return float(
        np.mean(
            [diversity(np.split(random.permutation(pooled), cuts)) for _ in range(_CONTROL_DRAWS)]
        )
    )


def size_matched(
    groups: Sequence[Vectors], sizes: Sequence[int], random: np.random.Generator
) -> float:
    """Each group cut to a run of consecutive sentences of another model's size."""

    def run(group: Vectors, size: int) -> Vectors:
        start = random.integers(0, max(len(group) - size, 0) + 1)
        return group[start : start + size]

    return float(np.mean([diversity(list(map(run, groups, sizes))) for _ in range(_CONTROL_DRAWS)]))


def diversity_table(
    models: dict[str, list[Response]], vectors: SentenceVectors, seed: int
) -> list[dict[str, Any]]:
    """A row for each model and scope. The others are size-matched to the first model."""
    rows, random = [], np.random.default_rng(seed)
    for scope in ("trace", "answer"):
        reference: dict[str, list[int]] = {}
        for number, (name, responses) in enumerate(models.items()):
            grouped = [
                (r.question, groups) for r in responses if (groups := groups_of(r, scope, vectors))
            ]
            if not grouped:
                continue
            values = [diversity(groups) for _, groups in grouped]
            matched = [
                size_matched(groups, reference[question], random)
                for question, groups in grouped
                if question in reference
            ]
            rows.append(
                {
                    "model": name,
                    "scope": scope,
                    "skipped": len(responses) - len(grouped),
                    "sentences_a_group": float(
                        np.mean([len(g) for _, groups in grouped for g in groups])
                    ),
                    "diversity": mean_interval(values),
                    "shuffled": mean_interval([shuffled(groups, random) for _, groups in grouped]),
                    "size_matched": mean_interval(matched),
                    "values": values,
                }
            )
            if number == 0:
                reference = {question: [len(g) for g in groups] for question, groups in grouped}
    return rows
