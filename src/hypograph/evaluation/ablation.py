"""Does the graph matter? Damage part of a trace, answer again, and compare with mere resampling."""

import random
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from hypograph.blocking import for_each, wait_for
from hypograph.errors import CallError, InputError
from hypograph.files import PathLike, to_json, write_text
from hypograph.models.chat import Request, user
from hypograph.models.connect import connect
from hypograph.models.embedder import load_embedder, unit
from hypograph.models.journal import JournaledChat, journal_beside
from hypograph.notices import progress
from hypograph.records import read_records
from hypograph.settings import Settings
from hypograph.stats import mean_interval
from hypograph.trace import Edge, Trace, parse
from hypograph.trace.claims import words_of
from hypograph.trace.sentences import sentences

CONDITIONS = (
    "reference",
    "resampled",
    "graph removed",
    "graph shuffled",
    "graph swapped",
    "synthesis removed",
    "synthesis shuffled",
    "synthesis swapped",
)
_MECHANISM_WORDS = frozenset(
    "activates affects because cause causes consequently controls decreases determines drives due "
    "enables increases induces inhibits leads mechanism mechanisms mediates modulates pathway "
    "regulates results suppresses therefore through triggers via".split()
)
_ANSWER_TOKENS = 600


def damaged_prompt(trace: Trace, other: Trace, condition: str, seed: int) -> str:
    """The graph is given once, as its links, so that its prose cannot give a removed graph away."""
    shuffler = random.Random(seed)
    edges = (other if condition == "graph swapped" else trace).graph.labelled_edges()
    if condition == "graph shuffled":
        targets = shuffler.sample([edge.target for edge in edges], len(edges))
        edges = [
            Edge(edge.source, edge.relation, target)
            for edge, target in zip(edges, targets, strict=True)
        ]
    synthesis = (other if condition == "synthesis swapped" else trace).phases["synthesis"].split()
    if condition == "synthesis shuffled":
        shuffler.shuffle(synthesis)
    phases = trace.phases | {
        "graph": "\n".join(map(" ".join, edges)),
        "synthesis": " ".join(synthesis),
    }
    shown = [
        f"{name.capitalize()}:\n{text}"
        for name, text in phases.items()
        if condition != f"{name} removed"
    ]
    return "\n\n".join([trace.question, *shown, "Use that reasoning to write the final answer."])


def set_f1(first: set[str], second: set[str]) -> float:
    return 2 * len(first & second) / (len(first) + len(second)) if first and second else 0.0


def ablate(
    file: PathLike, out: PathLike, *, limit: int = 40, settings: Settings | None = None
) -> dict[str, Any]:
    """For each condition, the answer's likeness to the reference, and how that differs from
    resampling."""
    chosen = settings or Settings.load()
    if not chosen.temperature:
        raise InputError(
            "At temperature 0 resampling changes nothing, so there is no control. Raise it."
        )
    parsed = (
        parse(row["raw_output"], row["question"])
        for row in read_records(file, ("question", "raw_output"))
    )
    whole = {
        trace.question: trace for trace in parsed if trace.graph.edges and trace.phases["synthesis"]
    }
    if len(traces := list(whole.values())[:limit]) < 2:
        raise InputError(
            f"This needs whole traces of two questions or more, and {file} gave {len(traces)}."
        )
    with closing(journal_beside(Path(out, "ablation.json"))) as journal:
        answers = wait_for(_answers(traces, chosen, journal))

    embedder = load_embedder(chosen.embedder)
    vectors = {
        key: unit(embedder.embed(sentences(text) or [text]).sum(axis=0))
        for key, text in answers.items()
    }
    words = {
        key: {word for word in words_of(text) if word.isalnum()} for key, text in answers.items()
    }
    rows = []
    for condition in CONDITIONS[1:]:
        needed = ("reference", "resampled", condition)
        keys = [[(number, name) for name in needed] for number in range(len(traces))]
        keys = [three for three in keys if all(key in answers for key in three)]
        rows.append(
            {
                "condition": condition,
                "failures": len(traces) - len(keys),
                "cosine": mean_interval([vectors[a] @ vectors[c] for a, _, c in keys]),
                "word_f1": mean_interval([set_f1(words[a], words[c]) for a, _, c in keys]),
                "mechanism_f1": mean_interval(
                    [
                        set_f1(words[a] & _MECHANISM_WORDS, words[c] & _MECHANISM_WORDS)
                        for a, _, c in keys
                    ]
                ),
                "beyond_resampling": mean_interval(
                    [vectors[a] @ (vectors[b] - vectors[c]) for a, b, c in keys]
                ),
            }
        )
    result = {
        "conditions": rows,
        "answers": [
            {"trace": n, "condition": c, "answer": text} for (n, c), text in sorted(answers.items())
        ],
    }
    write_text(Path(out, "ablation.json"), to_json(result, indent=2))
    return result


async def _answers(
    traces: list[Trace], settings: Settings, journal: sqlite3.Connection
) -> dict[tuple[int, str], str]:
    answers = {}
    async with connect(settings, context=4096) as model:
        chat = JournaledChat(model.chat, journal)
        with progress("Answering", len(traces) * len(CONDITIONS)) as advance:

            async def one(number: int) -> None:
                # In turn, so that the conditions reuse the prefix that they share.
                for offset, condition in enumerate(CONDITIONS):
                    seed = (settings.seed or 0) + number * len(CONDITIONS) + offset
                    prompt = damaged_prompt(
                        traces[number], traces[(number + 1) % len(traces)], condition, seed
                    )
                    limit = min(settings.max_tokens, _ANSWER_TOKENS)
                    request = Request(
                        [user(prompt)], limit, settings.temperature, seed=seed, thinking=False
                    )
                    with suppress(CallError):  # Counted among the failures.
                        if answer := (await chat.complete(request)).visible:
                            answers[number, condition] = answer
                    advance()

            await for_each(range(len(traces)), one, model.concurrency)
    return answers
