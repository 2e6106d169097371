"""The benchmark's judge. The default rubric sees trace and answer, on one scale for all formats."""

import sqlite3
from typing import Any, Literal

from hypograph.files import Record
from hypograph.models.chat import Chat
from hypograph.models.structured import TEXT, ask_for, number_in, object_schema, text_in
from hypograph.trace import parse
from hypograph.trace.parser import thinking_text

Rubric = Literal["fair", "paper"]
METRICS = ("reasoning_quality", "intellectual_depth", "reasoning_traceability")

_COMMON = "Give three scores from 0 to 10 and a one-sentence summary. Layout earns nothing."
_FAIR = f"""\
Judge a response to a scientific question, reading its reasoning and its answer together. \
{_COMMON} A graph and plain prose can earn the same, and length earns nothing.
reasoning_quality: the answer is right, and follows from explicit causes with their signs.
intellectual_depth: it derives the phenomenon, with any threshold, rivalry or feedback, and \
does not just name it.
reasoning_traceability: a reader can rebuild each step from the question to the answer.
On each: 0 is absent or wrong, 3 is vague, 5 is sound with gaps, 8 is sound and complete, 10 \
is what an expert could not better."""
_PAPER_TRACE = f"""\
Judge a reasoning trace. {_COMMON} Each starts at 10.
reasoning_quality (the conclusion follows from an explicit, signed causal model): -3 with no \
causal structure; -1.5 if the graph goes unused; -1 for wandering; -0.5 for each edge without \
sign or mechanism (at most 1.5), each unexplained mechanism (at most 1.5), each hedge (at most \
1), each unsettled rival pathway and each contradiction; +1 for settling rival pathways.
intellectual_depth (it derives phenomena and does not label them): -1.5 if nothing is \
non-obvious, unless a graph has thresholds, rivalry or feedback; -0.5 each for bare labels (at \
most 1), no emergence (unless rivals are settled), a repetitive conclusion, abandoned \
counterfactuals and unsupported claims; +1 for deriving a threshold, loop or rivalry; +0.5 if \
a graph settles two competing edges.
reasoning_traceability (a reader can rebuild the route from entities to conclusion): take one \
of -1 for a signed graph that yields the conclusion, -3 for exploration that settles \
alternatives, -5 for parallel prose, -7 for ornament or incoherence; then -0.5 each for \
contradiction, backtracking, repetition and unsupported claims."""
_PAPER_ANSWER = f"""\
Judge an answer that came with no reasoning trace. {_COMMON} reasoning_quality and \
intellectual_depth each start at 5, and lose at most 1.5 for unexplained mechanisms, hedges, \
contradictions and bare labels. reasoning_traceability is 4 if there is a graph, 3 for \
organised prose and 2 if it is incoherent."""
# Whole numbers: a small model under a grammar cannot be kept to a range of reals.
_SCORE = {
    "fair": {"type": "integer", "minimum": 0, "maximum": 10},
    "paper": {"type": "number", "minimum": 0, "maximum": 10},
}


async def judge_response(
    chat: Chat, journal: sqlite3.Connection, question: str, raw_output: str, rubric: Rubric
) -> Record:
    trace = parse(raw_output, question)
    reasoning, answer = (
        thinking_text(raw_output) or "\n".join(trace.phases.values()).strip(),
        trace.answer,
    )
    if rubric == "fair":
        instructions, material = _FAIR, {"reasoning": reasoning, "answer": answer}
    elif reasoning:
        instructions, material = _PAPER_TRACE, {"mode": "trace", "trace": reasoning}
    else:
        instructions, material = _PAPER_ANSWER, {"mode": "answer", "answer": answer}

    def read(fields: dict[str, Any]) -> Record:
        scores = {f"{metric}_score": number_in(fields, metric, 10) for metric in METRICS}
        overall = round(sum(scores.values()) / len(scores), 2)
        return scores | {"overall_score": overall, "summary": text_in(fields, "summary")}

    schema = object_schema(**dict.fromkeys(METRICS, _SCORE[rubric]), summary=TEXT)
    return await ask_for(
        chat, instructions, {"question": question} | material, schema, read, journal=journal
    )
