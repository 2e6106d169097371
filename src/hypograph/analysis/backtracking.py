"""Semantic backtracking: which text is an answer closest to, and how often would it be by
chance?"""

from collections import Counter
from typing import Any

import numpy as np

from hypograph.analysis.texts import Response, SentenceVectors


def closest(answer: np.ndarray, candidates: dict[str, np.ndarray]) -> tuple[str, dict[str, float]]:
    """The earliest candidate wins a tie."""
    cosines = {name: round(float(vector @ answer), 6) for name, vector in candidates.items()}
    return max(cosines, key=cosines.__getitem__), cosines


def backtracking(
    models: dict[str, list[Response]], vectors: SentenceVectors
) -> list[dict[str, Any]]:
    """Each structured model against its own phases, and the first model and each other both
    ways."""
    whole = {
        name: {
            r.question: {part: vectors.whole(texts) for part, texts in r.parts.items()}
            for r in responses
            if "answer" in r.parts and r.reasoning
        }
        for name, responses in models.items()
    }
    first, *others = models
    pairs: list[tuple[str, str | None]] = [
        (name, None) for name in models if any(r.structured for r in models[name])
    ]
    pairs += [pair for other in others for pair in ((first, other), (other, first))]
    tables = []
    for name, rival in pairs:
        rows: list[dict[str, Any]] = []
        chances = []
        for question, parts in whole[name].items():
            if rival and question not in whole[rival]:
                continue
            own = {f"own {part}": vector for part, vector in parts.items() if part != "answer"}
            foreign = (
                {f"other {part}": vector for part, vector in whole[rival][question].items()}
                if rival
                else {}
            )
            winner, cosines = closest(parts["answer"], own | foreign)
            rows.append({"question": question, "closest": winner, **cosines})
            chances.append(
                len(own) / len(cosines) if rival else ("own synthesis" in own) / len(own)
            )
        if not rows:
            continue
        wins = Counter(row["closest"] for row in rows)
        target = "own" if rival else "own synthesis"
        fullest = max(rows, key=len)
        columns = list(fullest)[2:]
        tables.append(
            {
                "model": name,
                "against": rival,
                "answers": len(rows),
                "measure": "closest to its own reasoning" if rival else "closest to its synthesis",
                "share": sum(count for won, count in wins.items() if won.startswith(target))
                / len(rows),
                "chance": float(np.mean(chances)),
                "wins": {column: wins[column] for column in columns},
                "mean_cosine": {
                    c: float(np.mean([row[c] for row in rows if c in row])) for c in columns
                },
                "rows": rows,
            }
        )
    return tables
