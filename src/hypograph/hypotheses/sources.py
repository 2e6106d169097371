"""Finds the sentence behind a link, in each trace that stated it."""

import re
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple, get_args

from hypograph.graph.idea_graph import IdeaGraph, Link, relation_key
from hypograph.graph.run import Run
from hypograph.trace import Edge, Node, Trace
from hypograph.trace.claims import content_stems, read_claims, stems_of
from hypograph.trace.notation import is_symbol, plain_spelling
from hypograph.trace.relations import meaning
from hypograph.trace.sentences import sentence_spans
from hypograph.trace.symbols import with_names

# In order of preference, when several sentences name both ends.
Bearing = Literal["states", "disagrees", "mentions"]
_SPANS_READ = 4
_MOVES = re.compile(
    r"\b(?:high|low|larg|small|long|short|thick|thinn|fast|slow)er\b|\b(?:more|less)\b"
)
# The graph phase is usually a list of links between semicolons or commas.
_BETWEEN_LINKS = re.compile(r"\([^()]*\)|[;,](?= [^,;→]{1,40}→)|;")
_ENTITIES = re.compile(r"\W*(?:\w+ )?(?:entities|variables|nodes)\b", re.IGNORECASE)
_NUMBERING = re.compile(r"^\d+[.)] ")
_MAX_SENTENCE_CHARACTERS = 700
_MAX_PHASE_CHARACTERS = 40_000


class Source(NamedTuple):
    phase: str
    sentence: str
    bearing: Bearing


class Span:
    def __init__(self, phase: str, text: str) -> None:
        self.phase, self.text = phase, text
        self._lowered = plain_spelling(text).lower()

    @cached_property
    def _stems(self) -> frozenset[str]:
        return stems_of(self.text)

    def names(self, node: Node) -> bool:
        as_id = node.id in self.text and node.id not in ("a", "I")
        if as_id and node.id in re.findall(r"[\w*'^]+", self.text):
            return True
        stems = frozenset() if is_symbol(node.label) else content_stems(node.label)
        # Stemming is slow, and changes at most the last two letters of what it keeps.
        likely = stems and all(stem[:-2] in self._lowered for stem in stems)
        return bool(likely) and stems <= self._stems


class TraceSentences:
    def __init__(self, trace: Trace) -> None:
        self._texts = trace.phases | {"answer": trace.answer or ""}
        self._nodes = {node.id: node for node in trace.graph.nodes}

    def _spans(self, phase: str) -> Iterator[Span]:
        text = self._texts.get(phase, "")[:_MAX_PHASE_CHARACTERS]
        parted = _BETWEEN_LINKS.sub(_break, text) if phase == "graph" else text
        for start, end in sentence_spans(parted):
            if end - start <= _MAX_SENTENCE_CHARACTERS and not _ENTITIES.match(text, start, end):
                yield Span(phase, _NUMBERING.sub("", text[start:end]))

    @cached_property
    def _in_graph(self) -> list[Span]:
        return sorted(self._spans("graph"), key=lambda span: len(span.text))

    @cached_property
    def _elsewhere(self) -> list[Span]:
        spans = (span for phase in self._texts if phase != "graph" for span in self._spans(phase))
        return sorted(spans, key=lambda span: len(span.text))

    def _by_promise(self) -> Iterator[Span]:
        yield from self._in_graph
        yield from self._elsewhere

    def behind(self, edge: Edge) -> Source | None:
        """A sentence that states the link, or else its opposite, or else names both ends."""
        sign, backwards, _ = meaning(edge.relation)
        ends = [self._nodes[edge.source], self._nodes[edge.target]][:: -1 if backwards else 1]
        naming = (span for span in self._by_promise() if all(map(span.names, ends)))
        read = []
        for span in islice(naming, _SPANS_READ):
            read.append(Source(span.phase, span.text, _bearing(span.text, ends, sign)))
            if read[-1].bearing == "states":
                break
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
