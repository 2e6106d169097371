"""`train evaluate`: samples a model on held-out questions, unconstrained, and scores it."""

import contextlib
from pathlib import Path
from typing import Any

import numpy as np

from hypograph.blocking import for_each, wait_for
from hypograph.errors import CallError, InputError
from hypograph.files import PathLike, Record
from hypograph.models.chat import Request, user
from hypograph.models.connect import connect
from hypograph.notices import progress
from hypograph.rewards.scoring import WEIGHTS, JudgeKind, RewardPreset, Sample, score
from hypograph.settings import Settings
from hypograph.stats import mean_interval
from hypograph.trace import read_strictly
from hypograph.training.data import read_rows
from hypograph.training.recipes import HELD_OUT_FILE


def evaluate_model(
    model: PathLike,
    *,
    against: PathLike | None = None,
    data: PathLike | None = None,
    samples: int = 4,
    rewards: RewardPreset = "grounded",
    judge: JudgeKind | None = None,
    settings: Settings | None = None,
) -> dict[str, Any]:
    """`gain` is the model's reward less that of `against`, paired by question."""
    chosen = settings or Settings.load()
    if not data and not Path(model, HELD_OUT_FILE).is_file():
        raise InputError(f"{model} has no held-out questions. Name some with --data.")
    rows = read_rows(data or Path(model, HELD_OUT_FILE), ("prompt", "answer"))
    rows = list({row["prompt"]: row for row in rows}.values())
    models, totals = [], []
    for name in filter(None, (model, against)):
        # A server in the settings is the judge's; the model under test runs here.
        policy = chosen.model_copy(update={"model": str(name), "mode": "native", "base_url": None})
        texts = wait_for(_sample(policy, rows, samples))
        asked = {
            place: Sample(rows[place // samples]["prompt"], text, rows[place // samples]["answer"])
            for place, text in sorted(texts.items())
        }
        scores = score(list(asked.values()), preset=rewards, judge=judge, settings=chosen)
        by_question: dict[int, list[float]] = {}
        for place, result in zip(asked, scores, strict=True):
            if (total := result.programmatic if judge == "none" else result.total) is not None:
                by_question.setdefault(place // samples, []).append(total)
        totals.append(
            {question: float(np.mean(values)) for question, values in by_question.items()}
        )
        parts = {
            part: [v for s in scores if (v := getattr(s, part)) is not None] for part in WEIGHTS
        }
        models.append(
            {
                "name": str(name),
                "traces": len(rows) * samples,
                "parsed": sum(read_strictly(text).graph is not None for text in texts.values()),
                "failures": len(rows) * samples - sum(map(len, by_question.values())),
                "reward": mean_interval(list(totals[-1].values())),
                "parts": {part: float(np.mean(v)) if v else None for part, v in parts.items()},
            }
        )
    gains = [
        value - totals[-1][question]
        for question, value in totals[0].items()
        if question in totals[-1]
    ]
    return {"models": models, "gain": mean_interval(gains) if against else None}


async def _sample(settings: Settings, rows: list[Record], samples: int) -> dict[int, str]:
    texts: dict[int, str] = {}
    async with connect(settings) as model:
        with progress(f"Sampling {model.chat.name}", len(rows) * samples) as advance:

            async def one(place: int) -> None:
                asked = [user(rows[place // samples]["prompt"])]
                seed = (settings.seed or 0) + place
                request = Request(asked, settings.max_tokens, settings.temperature, seed=seed)
                with contextlib.suppress(CallError):  # Counted among the failures.
                    texts[place] = (await model.chat.complete(request)).text
                advance()

            await for_each(range(len(rows) * samples), one, model.concurrency)
    return texts
