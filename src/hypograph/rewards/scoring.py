"""`score`: all six parts and their total."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from hypograph.blocking import for_each, wait_for
from hypograph.errors import CallError, InputError
from hypograph.files import PathLike, Record
from hypograph.models.connect import connect
from hypograph.models.embedder import load_embedder
from hypograph.models.journal import shared_journal
from hypograph.records import read_records
from hypograph.rewards import programmatic
from hypograph.rewards.grounding import grounding, subject_text
from hypograph.rewards.judges import Judge, ModelJudge, OfflineJudge
from hypograph.settings import Settings
from hypograph.trace import parse, read_strictly

RewardPreset = Literal["grounded", "paper"]
JudgeKind = Literal["offline", "model", "none"]
PROGRAMMATIC = {"format": 0.15, "validity": 0.10, "diversity": 0.10, "structure": 0.10}
WEIGHTS = PROGRAMMATIC | {"correctness": 0.30, "graph_utility": 0.25}
_BATCH = 1000


class Sample(NamedTuple):
    question: str
    raw_output: str
    gold: str | None = None


@dataclass
class Score:
    """A part that was not computed, or whose judgement failed, is None, and so is the total."""

    format: float = 0.0
    validity: float = 0.0
    diversity: float = 0.0
    structure: float = 0.0
    correctness: float | None = None
    graph_utility: float | None = None
    grounding: float | None = None
    judge: str | None = None
    judge_failure: str | None = None

    @property
    def programmatic(self) -> float:
        return float(sum(weight * getattr(self, part) for part, weight in PROGRAMMATIC.items()))

    @property
    def total(self) -> float | None:
        if self.correctness is None or self.graph_utility is None:
            return None
        return float(sum(weight * getattr(self, part) for part, weight in WEIGHTS.items()))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"programmatic": self.programmatic, "total": self.total}


def score(
    samples: Sequence[Sample],
    *,
    preset: RewardPreset = "grounded",
    judge: JudgeKind | None = None,
    settings: Settings | None = None,
) -> list[Score]:
    """Samples with a gold answer are judged: by the model that the settings name, or offline."""
    if preset not in ("grounded", "paper"):
        raise InputError(f"Unknown preset {preset}. Choose grounded or paper.")
    scores = [Score() for _ in samples]

    def compute() -> None:
        for start in range(0, len(samples), _BATCH):
            _programmatic(samples[start : start + _BATCH], scores[start : start + _BATCH], preset)

    async def compute_and_judge() -> None:
        async with _open_judge(judge, settings or Settings.load()) as opened:

            async def one(pair: tuple[Sample, Score]) -> None:
                await _judge(opened, *pair)

            judged = [pair for pair in zip(samples, scores, strict=True) if pair[0].gold]
            await asyncio.gather(for_each(judged, one, 256), asyncio.to_thread(compute))

    if judge != "none" and any(sample.gold for sample in samples):
        wait_for(compute_and_judge())
    else:
        compute()
    return scores


def score_file(file: PathLike, **options: Any) -> list[dict[str, Any]]:
    """One score record a row, in order. The options are those of `score`."""
    records = read_records(file, ("question", "raw_output"))
    samples = [Sample(row["question"], row["raw_output"], _gold(row)) for row in records]
    return [
        {"id": record.get("id", number), **result.to_dict()}
        for number, (record, result) in enumerate(
            zip(records, score(samples, **options), strict=True)
        )
    ]


def _gold(record: Record) -> str | None:
    # In a trace that Hypograph wrote, `answer` is the trace's own.
    names = ("gold", "gold_answer", "reference") + (() if "phases" in record else ("answer",))
    return next((str(record[name]) for name in names if record.get(name)), None)


def _programmatic(samples: Sequence[Sample], scores: Sequence[Score], preset: RewardPreset) -> None:
    readings = [read_strictly(sample.raw_output) for sample in samples]
    groups = [programmatic.diversity_texts(r.graph) if r.graph else [] for r in readings]
    grounded = preset == "grounded"
    traces = [parse(sample.raw_output, sample.question) for sample in samples if grounded]
    groups += [[trace.question, subject_text(trace)] for trace in traces]
    # One call for all the texts, so that repeats are embedded once and batches are full.
    vectors = load_embedder().embed([text for group in groups for text in group])
    embedded = np.split(vectors, np.cumsum([len(group) for group in groups]))
    for at, (reading, result) in enumerate(zip(readings, scores, strict=True)):
        factor = 1.0
        if grounded:
            factor = result.grounding = grounding(traces[at], *embedded[len(samples) + at]).factor
        result.format = factor * programmatic.format_reward(reading)
        if reading.graph is not None:
            result.validity = factor * programmatic.validity_reward(reading.graph)
            result.diversity = factor * programmatic.diversity_reward(embedded[at])
            result.structure = factor * programmatic.structure_reward(reading.graph)


@asynccontextmanager
async def _open_judge(kind: JudgeKind | None, settings: Settings) -> AsyncIterator[Judge]:
    own = settings.for_role("judge")
    if kind == "offline" or not (kind or own.model or own.base_url):
        yield OfflineJudge()
        return
    with closing(shared_journal()) as journal:
        async with connect(settings, "judge", context=6144) as model:
            yield ModelJudge(model, journal)


async def _judge(judge: Judge, sample: Sample, result: Score) -> None:
    async def part(name: str, judgement: Awaitable[float] | None) -> None:
        try:
            setattr(result, name, await judgement if judgement else 0.0)
        except CallError as error:
            result.judge_failure = str(error)

    question, raw_output, gold = sample
    reading, result.judge = read_strictly(raw_output), judge.name
    graph = reading.graph if reading.graph and reading.graph.nodes else None
    if graph and isinstance(judge, OfflineJudge):
        # Symbols mean nothing to an embedder.
        graph = parse(raw_output, question).graph
    await asyncio.gather(
        part(
            "correctness",
            judge.correctness(question, reading.answer, gold or "") if reading.answer else None,
        ),
        part("graph_utility", judge.utility(question, graph, gold or "") if graph else None),
    )
