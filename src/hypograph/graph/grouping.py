"""Groups terms into concepts: the automatic matches, with the user's decisions laid over them.

A term is one label. Nothing stored is rewritten by a decision, which is why any can be undone.
"""

import json
from collections import deque
from typing import NamedTuple

from hypograph.graph.store import Store


class Term(NamedTuple):
    """`scope` is the trace that an undefined symbol is local to, and 0 for any other label."""

    label: str
    scope: int
    twin: int | None
    born: int

    @property
    def handle(self) -> str:
        return f"{self.label} #{self.scope}" if self.scope else self.label


class Grouping:
    """A concept is known by its founder: the earliest of its terms."""

    def __init__(self, store: Store) -> None:
        self.terms: list[Term] = []
        self.index: dict[tuple[str, int], int] = {}
        self.founder: list[int] = []
        self.members: dict[int, list[int]] = {}
        self.names: dict[int, str] = {}
        decisions = deque(
            store.rows(
                "SELECT after_trace, action, terms, name FROM decisions WHERE NOT undone "
                "ORDER BY id"
            )
        )
        # Replayed in order, a later spelling follows the term that it matched wherever that went.
        for row in store.rows("SELECT label, scope, twin, born FROM terms ORDER BY id"):
            while decisions and decisions[0][0] < row[3]:
                self._apply(*decisions.popleft()[1:])
            self.add(Term(*row))
        for decision in decisions:
            self._apply(*decision[1:])

    def add(self, term: Term) -> None:
        number = len(self.terms)
        self.terms.append(term)
        self.index[term.label, term.scope] = number
        self.founder.append(number if term.twin is None else self.founder[term.twin])
        self.members.setdefault(self.founder[number], []).append(number)

    def label(self, founder: int) -> str:
        return self.names.get(founder) or self.terms[founder].label

    def _apply(self, action: str, stored_terms: str, name: str | None) -> None:
        keys = ((label, scope) for label, scope in json.loads(stored_terms))
        terms = [self.index[key] for key in keys if key in self.index]
        if not terms:
            return
        founders = list(dict.fromkeys(self.founder[term] for term in terms))
        if action == "rename":
            self.names[founders[0]] = name or ""
        elif action == "merge":
            label = self.label(founders[0])
            self._gather([term for old in founders for term in self.members.pop(old)], label)
        elif action == "split":
            kept_name = self.names.pop(founders[0], None)
            rest = [term for term in self.members.pop(founders[0]) if term != terms[0]]
            self._gather(terms[:1], None)
            self._gather(rest, None if kept_name == self.terms[terms[0]].label else kept_name)

    def _gather(self, terms: list[int], name: str | None) -> None:
        terms = sorted(terms)
        for term in terms:
            self.founder[term] = terms[0]
            self.names.pop(term, None)
        if terms:
            self.members[terms[0]] = terms
            if name:
                self.names[terms[0]] = name
