"""The stored queue of questions. It never repeats one, and it prefers anchors of low degree."""

import heapq
from typing import NamedTuple

from hypograph.graph.store import Store
from hypograph.ideation.live_graph import LiveGraph
from hypograph.ideation.strategies import Proposal

# By priority alone, a hub's question would wait for ever behind the leaves.
_HUB_TURN = 5


class Question(NamedTuple):
    id: int
    text: str
    kind: str
    parent: int | None
    anchor: int | None


class Queue:
    def __init__(self, store: Store, graph: LiveGraph) -> None:
        self._store, self._graph = store, graph
        self._waiting: list[tuple[float, Question]] = []
        self._hubs: list[Question] = []
        self._taken: set[int] = set()
        self._known = {
            _fold(text)
            for (text,) in store.rows("SELECT text FROM questions UNION SELECT question FROM texts")
        }
        begun = {owner for (owner,) in store.rows("SELECT owner FROM calls")}
        waiting = store.rows(
            "SELECT id, text, kind, parent, anchor FROM questions WHERE trace IS NULL"
        )
        # Questions that an interrupted run had begun go first: their finished calls are kept.
        self._first = [Question(*row) for row in waiting if row[0] in begun]
        for row in waiting:
            self._push(Question(*row))

    def offer(self, proposal: Proposal, parent: int | None = None) -> None:
        text, kind, anchor = proposal
        if _fold(text) not in self._known:
            self._known.add(_fold(text))
            number = self._store.insert(
                "questions", text=text, kind=kind, parent=parent, anchor=anchor
            )
            self._push(Question(number, text, kind, parent, anchor))

    def take(self) -> Question | None:
        hubs_turn = len(self._taken) % _HUB_TURN == _HUB_TURN - 1
        while self._first or self._waiting:
            if self._first:
                question = self._first.pop(0)
            elif hubs_turn and self._hubs:
                self._hubs.sort(key=self._priority, reverse=True)
                question = self._hubs.pop()
                # The rest still wait in the main queue.
                del self._hubs[:-50]
            else:
                priority, question = heapq.heappop(self._waiting)
                if -priority != self._priority(question):
                    heapq.heappush(self._waiting, (-self._priority(question), question))
                    continue
            if question.id not in self._taken:
                self._taken.add(question.id)
                return question
        return None

    def put_back(self, question: Question) -> None:
        self._taken.discard(question.id)
        self._first.append(question)

    def _push(self, question: Question) -> None:
        heapq.heappush(self._waiting, (-self._priority(question), question))
        if question.kind == "hub":
            self._hubs.append(question)

    def _priority(self, question: Question) -> float:
        if question.anchor is None:
            return 1
        return 1 / (1 + self._graph.degree[self._graph.concept(question.anchor)])


def _fold(text: str) -> str:
    return " ".join(text.casefold().split())
