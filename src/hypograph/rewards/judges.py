"""The two judged rewards: correctness of the answer, and utility of the graph."""

import asyncio
import sqlite3
from typing import Any, Protocol

import numpy as np

from hypograph.models.connect import Model
from hypograph.models.embedder import load_embedder
from hypograph.models.structured import TEXT, ask_for, number_in, object_schema, text_in
from hypograph.rewards.programmatic import clip
from hypograph.trace import Graph
from hypograph.trace.sentences import sentences

_GRADE = (
    "Grade the candidate answer against the gold answer for accuracy, completeness and "
    "specificity. Give one score on a continuous scale from 0 (wrong or empty) to 1 (as good as "
    "the gold answer)."
)
_ANSWER_FROM_GRAPH = (
    "Answer the question in one paragraph, using only what the graph states and no outside "
    "knowledge. Where the graph does not say, say so."
)
_SCORE = object_schema(score={"type": "number", "minimum": 0, "maximum": 1})


class Judge(Protocol):
    """A judgement that fails raises CallError."""

    name: str

    async def correctness(self, question: str, answer: str, gold: str) -> float: ...

    async def utility(self, question: str, graph: Graph, gold: str) -> float: ...


class ModelJudge:
    """The paper's judge, with any chat model in its seat."""

    def __init__(self, model: Model, journal: sqlite3.Connection) -> None:
        self.name = model.chat.name
        self._chat, self._journal = model.chat, journal
        self._slots = asyncio.Semaphore(model.concurrency)

    async def correctness(self, question: str, answer: str, gold: str) -> float:
        material = {"question": question, "gold_answer": gold, "candidate_answer": answer}
        async with self._slots:
            return await ask_for(
                self._chat,
                _GRADE,
                material,
                _SCORE,
                lambda fields: number_in(fields, "score", 1),
                journal=self._journal,
            )

    async def utility(self, question: str, graph: Graph, gold: str) -> float:
        shown: dict[str, Any] = {
            "nodes": [node.label for node in graph.nodes],
            "edges": graph.labelled_edges(),
        }
        async with self._slots:
            answer = await ask_for(
                self._chat,
                _ANSWER_FROM_GRAPH,
                {"question": question, "graph": shown},
                object_schema(answer=TEXT),
                lambda fields: text_in(fields, "answer"),
                journal=self._journal,
                max_tokens=1000,
            )
        return await self.correctness(question, answer, gold)


class OfflineJudge:
    """Ours, not the paper's: how well the sentences of two texts cover each other, by embedding.

    It tells an answer to this question from an answer to another. It cannot tell true from false.
    """

    name = "offline"
    _MAX_SENTENCES = 60

    def __init__(self) -> None:
        self._gold: dict[str, np.ndarray] = {}

    async def correctness(self, question: str, answer: str, gold: str) -> float:
        return self._agreement(sentences(answer), gold, 0.25, 0.80)

    async def utility(self, question: str, graph: Graph, gold: str) -> float:
        return self._agreement(
            [" ".join(edge) for edge in graph.labelled_edges()], gold, 0.15, 0.65
        )

    def _agreement(self, texts: list[str], gold: str, unrelated: float, close: float) -> float:
        if not texts:
            return 0.0
        embed = load_embedder().embed
        if gold not in self._gold:
            self._gold = {gold: embed(sentences(gold)[: self._MAX_SENTENCES] or [gold])}
        cosines = embed(list(dict.fromkeys(texts))[: self._MAX_SENTENCES]) @ self._gold[gold].T
        precision, recall = cosines.max(axis=1).mean(), cosines.max(axis=0).mean()
        return clip((float(precision + recall) / 2 - unrelated) / (close - unrelated))
