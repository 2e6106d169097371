"""`ideate`: answer a question, merge its graph, queue what to ask next, and again."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from hypograph.blocking import wait_for
from hypograph.errors import CallError, InputError, ModelError
from hypograph.files import PathLike
from hypograph.graph.identity import MergePreset
from hypograph.graph.writer import Writer, open_writer
from hypograph.ideation import strategies
from hypograph.ideation.live_graph import LiveGraph
from hypograph.ideation.queue import Question, Queue
from hypograph.ideation.strategies import Proposal, Strategy
from hypograph.models.chat import Chat
from hypograph.models.connect import connect
from hypograph.models.journal import JournaledChat
from hypograph.notices import progress
from hypograph.reasoning.modes import (
    Reasoner,
    check_question,
    open_reasoner,
    recorded_settings,
    remedy,
)
from hypograph.settings import Settings
from hypograph.trace import Trace

DEFAULT_ITERATIONS = 20
_FAILURES_IN_A_ROW = 4
_ATTEMPTS = 2


@dataclass(frozen=True)
class Budget:
    """Iterations and tokens are totals of the run; `seconds` counts from now."""

    iterations: float
    tokens: float
    seconds: float


@dataclass(frozen=True)
class RunSummary:
    iterations: int
    failed_iterations: int
    failed_calls: int
    concepts: int
    tokens: int
    stopped_by: str


def ideate(
    topic: str,
    out: PathLike,
    *,
    strategy: Strategy | None = None,
    iterations: int | None = None,
    tokens: int | None = None,
    minutes: float | None = None,
    preset: MergePreset | None = None,
    papers: PathLike | None = None,
    settings: Settings | None = None,
) -> RunSummary:
    """Grow the run in `out` until a budget is spent. The same call resumes it."""
    chosen = settings or Settings.load()
    topic = " ".join(check_question(topic, "topic").split())
    if strategy not in (None, *strategies.PROPOSERS):
        raise InputError(f"Unknown strategy {strategy}. Choose {', '.join(strategies.PROPOSERS)}.")
    limits = (iterations, tokens, None if minutes is None else minutes * 60)
    if not all(limit is None or limit > 0 for limit in limits):
        raise InputError("A budget must be above zero. Raise it, or leave it out.")
    if not any(limits):
        limits = (DEFAULT_ITERATIONS, None, None)
    budget = Budget(*(limit or math.inf for limit in limits))

    with open_writer(out, topic, chosen.embedder, preset) as writer:
        strategy = strategy or writer.store.setting("strategy") or "frontier"
        writer.store.insert("meta", key="strategy", value=strategy)
        loop = _Loop(writer, topic, strategy, budget, chosen)
        if not loop.spent():
            wait_for(loop.run(papers))
        return loop.summary()


class _Loop:
    def __init__(
        self, writer: Writer, topic: str, strategy: Strategy, budget: Budget, settings: Settings
    ) -> None:
        self.writer, self.store = writer, writer.store
        self.topic, self.strategy, self.budget, self.settings = topic, strategy, budget, settings
        self.graph = LiveGraph(writer, settings.seed or 0)
        self.queue = Queue(self.store, self.graph)
        self.angles = strategies.fresh_angles(self.graph, topic)
        self.done: int = self.store.value("SELECT count(*) FROM traces WHERE origin = 'ideate'")
        self.tokens: float = self.store.value(
            "SELECT total(prompt_tokens) + total(completion_tokens) "
            "+ (SELECT total(tokens) FROM failed_calls) FROM traces WHERE origin = 'ideate'"
        )
        self.attempts: Counter[int] = Counter()
        self.failures_in_a_row = 0

    def spent(self, in_flight: int = 0) -> str | None:
        """The budget, if any, that leaves no room for one more iteration."""
        if self.done + in_flight >= self.budget.iterations:
            return "iterations"
        if in_flight and not self.done and self.budget.tokens < math.inf:
            return "tokens"  # What an iteration costs is not known yet.
        expected = self.tokens * (1 + in_flight / max(self.done, 1))
        return "tokens" if expected >= self.budget.tokens else None

    def summary(self) -> RunSummary:
        return RunSummary(
            self.done,
            self.store.value("SELECT count(failure) FROM traces WHERE origin = 'ideate'"),
            self.store.value("SELECT count(*) FROM failed_calls"),
            len(self.writer.grouping.members),
            int(self.tokens),
            self.spent() or "minutes",
        )

    async def run(self, papers: PathLike | None) -> None:
        settings = self.settings
        async with AsyncExitStack() as stack:
            reasoner = await stack.enter_async_context(open_reasoner(settings, papers))
            questioner = reasoner.model.chat
            if self.strategy == "converse" and settings.for_role("questioner") != settings:
                questioner = (await stack.enter_async_context(connect(settings, "questioner"))).chat
            self.queue.offer(strategies.opening(self.topic))
            advance = stack.enter_context(progress("Ideating", 1.0, self._share_done(0)))
            await self._work(reasoner, questioner, advance)

    def _share_done(self, seconds: float) -> float:
        budget = self.budget
        return max(
            self.done / budget.iterations, self.tokens / budget.tokens, seconds / budget.seconds
        )

    async def _work(
        self, reasoner: Reasoner, questioner: Chat, advance: Callable[..., None]
    ) -> None:
        started, shown = time.monotonic(), self._share_done(0)
        flying: dict[asyncio.Task[tuple[Trace, Proposal | None]], Question] = {}
        try:
            while (left := self.budget.seconds - (time.monotonic() - started)) > 0:
                while len(flying) < self.settings.concurrency and not self.spent(len(flying)):
                    question = self._next_question()
                    flying[asyncio.create_task(self._answer(question, reasoner, questioner))] = (
                        question
                    )
                if not flying:
                    return
                finished, _ = await asyncio.wait(
                    flying, timeout=min(left, 3600), return_when=asyncio.FIRST_COMPLETED
                )
                # One at a time, so that the next call leaves while the other answers are stored.
                if task := next((task for task in flying if task in finished), None):
                    question = flying.pop(task)
                    try:
                        self._commit(question, *task.result())
                    except CallError as error:
                        self._record_failed_call(question, error)
                        self._count_failure(str(error))
                share = self._share_done(time.monotonic() - started)
                concepts = len(self.writer.grouping.members)
                advance(share - shown, f"iteration {self.done:,}, {concepts:,} concepts")
                shown = share
        finally:
            for task in flying:
                task.cancel()
            await asyncio.gather(*flying, return_exceptions=True)

    def _next_question(self) -> Question:
        while (question := self.queue.take()) is None:
            proposals = list(strategies.PROPOSERS[self.strategy](self.graph, self.topic))
            with self.store.transaction():
                for proposal in proposals or [next(self.angles)]:
                    anchor = proposal.anchor
                    parent = None if anchor is None else self.writer.grouping.terms[anchor].born
                    self.queue.offer(proposal, parent)
        return question

    async def _answer(
        self, question: Question, reasoner: Reasoner, questioner: Chat
    ) -> tuple[Trace, Proposal | None]:
        trace = await reasoner.journaled(self.store.database, question.id).answer(question.text)
        if self.strategy != "converse" or not trace.answer:
            return trace, None
        try:
            questioner = JournaledChat(questioner, self.store.database, question.id)
            follow_up, cost = await strategies.converse(questioner, self.topic, trace.answer)
        except CallError as error:
            follow_up, cost = None, error.tokens
            trace.notes.append(f"the questioner failed: {error}")
        trace.prompt_tokens = (trace.prompt_tokens or 0) + cost
        return trace, follow_up

    def _commit(self, question: Question, trace: Trace, follow_up: Proposal | None) -> None:
        used = recorded_settings(self.settings) | {
            "strategy": self.strategy,
            "asked_as": question.kind,
        }
        self.writer.embed_ahead([trace])
        with self.store.transaction():
            number, terms = self.writer.add(trace, "ideate", question.parent, used)
            self.store.rows("UPDATE questions SET trace = ? WHERE id = ?", number, question.id)
            self.store.rows("DELETE FROM calls WHERE owner = ?", question.id)
            self.graph.extend((terms[s], terms[t]) for s, _, t in trace.graph.edges)
            proposals = strategies.PROPOSERS[self.strategy](self.graph, self.topic)
            for proposal in [follow_up] if follow_up else proposals:
                self.queue.offer(proposal, number)
        self.done += 1
        self.tokens += (trace.prompt_tokens or 0) + (trace.completion_tokens or 0)
        if trace.graph.nodes:
            self.failures_in_a_row = 0
        else:
            self._count_failure(f"{trace.failure}. {remedy(trace)}")

    def _record_failed_call(self, question: Question, error: CallError) -> None:
        self.store.insert(
            "failed_calls", question=question.id, reason=str(error), tokens=error.tokens
        )
        self.tokens += error.tokens
        self.attempts[question.id] += 1
        if self.attempts[question.id] < _ATTEMPTS:
            self.queue.put_back(question)

    def _count_failure(self, reason: str) -> None:
        self.failures_in_a_row += 1
        # Failures come back sooner than answers, so each call in flight earns one more.
        if self.failures_in_a_row >= _FAILURES_IN_A_ROW + self.settings.concurrency:
            raise ModelError(
                f"Stopped after {self.failures_in_a_row} failures in a row. The last: {reason} "
                "All finished iterations are saved, and the same command resumes."
            )
