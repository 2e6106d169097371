"""Finds the sentence behind a link, in each trace that stated it."""

import re
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple, get_args

from hypograph.graph.idea_graph import IdeaGraph, Link, relation_key
from hypograph.graph.run import Run
from hypograph.trace import Edge, Node, Trace
from hypograph.trace.claims import content_stems, read_claims, stems_of
from hypograph.trace.notation import is_symbol
from hypograph.trace.relations import meaning
from hypograph.trace.sentences import sentence_spans
from hypograph.trace.symbols import with_names

# In order of preference, when several sentences name both ends.
Bearing = Literal["states", "disagrees", "mentions"]
_SPANS_READ = 4
_MOVES = re.compile(
    r"\b(?:high|low|larg|small|long|short|thick|thinn|fast|slow)er\b|\b(?:more|less)\b"
)
_MAX_SENTENCE_CHARACTERS = 700
_MAX_PHASE_CHARACTERS = 40_000


class Span(NamedTuple):
    phase: str
    text: str


class Source(NamedTuple):
    phase: str
    sentence: str
    bearing: Bearing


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
                    spans.append(Span(phase, re.sub(r"^\d+[.)] ", "", text[start:end])))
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

    def behind(self, edge: Edge) -> Source | None:
        """A sentence that states the link, or else its opposite, or else names both ends."""
        sign, backwards, _ = meaning(edge.relation)
        ends = [self._nodes[edge.source], self._nodes[edge.target]][:: -1 if backwards else 1]
        shared = sorted(self._mentioning(ends[0]) & self._mentioning(ends[1]))
        spans = [self._spans[at] for at in shared]
        spans.sort(key=lambda span: (span.phase != "graph", len(span.text)))
        read = [Source(*span, _bearing(span.text, ends, sign)) for span in spans[:_SPANS_READ]]
        return min(read, key=lambda source: get_args(Bearing).index(source.bearing), default=None)


def _bearing(sentence: str, ends: list[Node], sign: int) -> Bearing:
    symbols = {end.id: end.label for end in ends if end.id in sentence}
    text = with_names(sentence, symbols)
    for mark, word in (("↑", "higher"), ("↓", "lower")) if "→" in text else ():
        for end in ends:
            text = text.replace(f"{end.label} {mark}", f"{word} {end.label}")
        text = text.replace(mark, word)
    # A bare arrow gives a direction and no sign.
    steps = re.split(r"[()]", text) if "→" in text else [text]
    claims = [
        claim
        for step in steps
        for claim in read_claims(
            step.replace("→", "leads to" if _MOVES.search(step) else "affects"),
            [end.label for end in ends],
        )
    ]
    forward = [claim for claim in claims if claim.cause == 0 and not claim.negated]
    signs = {claim.sign * sign for claim in forward}
    if claims and (not forward or (-1 in signs and 1 not in signs)):
        return "disagrees"
    return "states" if forward else "mentions"


def _break(found: re.Match[str]) -> str:
    return found[0] if len(found[0]) > 1 else "\n"


def concepts_of_nodes(run: Run, graph: IdeaGraph, number: int) -> dict[str, int]:
    rows = run.store.rows("SELECT node, term FROM mentions WHERE trace = ?", number)
    return {node: graph.concept_of[term] for node, term in rows if term < len(graph.concept_of)}


class Sources:
    """Reads each trace once."""

    def __init__(self, run: Run, graph: IdeaGraph) -> None:
        self._run, self._graph = run, graph
        self._read = lru_cache(maxsize=500)(self._read_trace)

    def _read_trace(self, number: int) -> tuple[TraceSentences, dict[tuple[int, str, int], Edge]]:
        trace, concept = self._run.trace(number), concepts_of_nodes(self._run, self._graph, number)
        edges = {
            (concept[edge.source], relation_key(edge.relation), concept[edge.target]): edge
            for edge in trace.graph.edges
            if edge.source in concept and edge.target in concept
        }
        return TraceSentences(trace), edges

    def sentence(self, link: Link, number: int) -> dict[str, Any]:
        prose, edges = self._read(number)
        edge = edges.get((link.source, relation_key(link.relation), link.target))
        return {"trace": number} | source_fields(prose.behind(edge) if edge else None)


def source_fields(source: Source | None) -> dict[str, Any]:
    """All are None if the link stands only in the trace's JSON."""
    return source._asdict() if source else dict.fromkeys(Source._fields)
