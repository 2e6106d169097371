"""Finds the sentence behind a link, in each trace that stated it."""

import re
from functools import cached_property
from typing import Any, NamedTuple

from hypograph.graph.idea_graph import IdeaGraph, Link, relation_key
from hypograph.graph.run import Run
from hypograph.trace import Node, Trace
from hypograph.trace.claims import content_stems, read_claims, stems_of
from hypograph.trace.notation import is_symbol
from hypograph.trace.sentences import sentence_spans

_MAX_SENTENCE_CHARACTERS = 700
_MAX_PHASE_CHARACTERS = 40_000


class Span(NamedTuple):
    phase: str
    start: int
    end: int
    text: str


class TraceSentences:
    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._nodes = {node.id: node for node in trace.graph.nodes}
        self._holding: dict[str, set[int]] = {}

    @cached_property
    def _spans(self) -> list[Span]:
        spans = []
        for phase, text in (self._trace.phases | {"answer": self._trace.answer or ""}).items():
            text = text[:_MAX_PHASE_CHARACTERS]
            # The graph phase is usually a list of links between semicolons or commas.
            parted = (
                re.sub(r"\([^()]*\)|[;,](?= [^,;→]{1,40}→)|;", _break, text)
                if phase == "graph"
                else text
            )
            for start, end in sentence_spans(parted):
                lists_entities = re.match(
                    r"\W*(?:\w+ )?(?:entities|variables|nodes)\b", text[start:end], re.I
                )
                if end - start <= _MAX_SENTENCE_CHARACTERS and not lists_entities:
                    spans.append(Span(phase, start, end, text[start:end]))
        return spans

    @cached_property
    def _words(self) -> list[tuple[frozenset[str], set[str]]]:
        return [
            (stems_of(span.text), set(re.findall(r"[\w*'^]+", span.text))) for span in self._spans
        ]

    def _mentioning(self, node: Node) -> set[int]:
        if node.id not in self._holding:
            stems = None if is_symbol(node.label) else content_stems(node.label)
            self._holding[node.id] = {
                at
                for at, (said, written) in enumerate(self._words)
                if (stems and stems <= said) or (node.id in written and node.id not in ("a", "I"))
            }
        return self._holding[node.id]

    def behind(self, source: str, target: str) -> Span | None:
        """A sentence that states the link if there is one, or else the closest that names both ends."""
        ends = self._nodes[source], self._nodes[target]
        shared = sorted(self._mentioning(ends[0]) & self._mentioning(ends[1]))
        spans = sorted(
            (self._spans[at] for at in shared),
            key=lambda span: (span.phase != "graph", len(span.text)),
        )
        arrow = (
            re.compile(rf"(?<!\w){re.escape(source)}[ ↑↓]*(?:→|->)[ ↑↓]*{re.escape(target)}(?!\w)")
            if len(spans) > 1
            else None
        )
        for span in spans[:8] if arrow else ():
            claims = read_claims(span.text, [end.label for end in ends])
            if any(claim.cause == 0 for claim in claims) or (arrow and arrow.search(span.text)):
                return span
        return spans[0] if spans else None


def _break(found: re.Match[str]) -> str:
    return found[0] if len(found[0]) > 1 else "\n"


def concepts_of_nodes(run: Run, graph: IdeaGraph, number: int) -> dict[str, int]:
    rows = run.store.rows("SELECT node, term FROM mentions WHERE trace = ?", number)
    return {node: graph.concept_of[term] for node, term in rows if term < len(graph.concept_of)}


class Sources:
    """Reads each trace once."""

    def __init__(self, run: Run, graph: IdeaGraph) -> None:
        self._run, self._graph = run, graph
        self._read: dict[
            int, tuple[TraceSentences, dict[tuple[int, str, int], tuple[str, str]]]
        ] = {}

    def sentence(self, link: Link, number: int) -> dict[str, Any]:
        """`sentence` is None if the link stands only in the trace's JSON."""
        if number not in self._read:
            trace = self._run.trace(number)
            concept = concepts_of_nodes(self._run, self._graph, number)
            stated = {
                (concept[source], relation_key(relation), concept[target]): (source, target)
                for source, relation, target in trace.graph.edges
                if source in concept and target in concept
            }
            if len(self._read) > 500:
                self._read.clear()
            self._read[number] = TraceSentences(trace), stated
        prose, stated = self._read[number]
        ends = stated.get((link.source, relation_key(link.relation), link.target))
        span = prose.behind(*ends) if ends else None
        return {"trace": number, "phase": span and span.phase, "sentence": span and span.text}
