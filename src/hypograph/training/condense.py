"""Shortens a trace to a token budget, keeping five valid phases and a connected graph."""

import re
from collections import Counter
from collections.abc import Callable

from hypograph.trace import Edge, Graph, Node, Trace, render
from hypograph.trace.notation import is_symbol
from hypograph.trace.render import in_words
from hypograph.trace.sentences import sentences
from hypograph.trace.symbols import with_names

_PROSE = ("answer", "synthesis", "brainstorm", "patterns")
_GRAPH_SHARE = 0.55
_SHORTEST_WORDS = 8
_ARROW = re.compile(r"\s*(?:[→⇒⟶↔⇄⇌]|-+>|=>)\s*")


def condense(trace: Trace, budget: int, count_tokens: Callable[[str], int]) -> str | None:
    """The trace as it is if it fits; None if not even its shortest form does."""
    if count_tokens(trace.raw_output) <= budget:
        return trace.raw_output
    edges = _connected_order(trace.graph)
    texts = trace.phases | {"answer": trace.answer or ""}
    pieces = {name: _pieces(_spelled_out(texts[name], trace.graph)) for name in _PROSE}
    if not edges or not all(pieces.values()):
        return None

    def written(sizes: dict[str, int]) -> str:
        kept = edges[: sizes["edges"]]
        labels = dict.fromkeys(end for edge in kept for end in (edge.source, edge.target))
        prose = {name: _finished("".join(pieces[name][: sizes.get(name, 0)])) for name in _PROSE}
        prose["graph"] = in_words(kept)
        return render(prose, Graph([Node(label, label) for label in labels], kept), prose["answer"])

    sizes = dict.fromkeys(("edges", *_PROSE), 1)
    if count_tokens(written(sizes)) > budget:
        return None

    def grow(name: str, available: int) -> bool:
        larger = sizes | {name: sizes[name] + 1}
        fits = sizes[name] < available and count_tokens(written(larger)) <= budget
        sizes[name] += fits
        return fits

    while count_tokens(written({"edges": sizes["edges"]})) < _GRAPH_SHARE * budget:
        if not grow("edges", len(edges)):
            break
    while sum(grow(name, len(pieces[name])) for name in _PROSE):
        pass
    while grow("edges", len(edges)):
        pass
    return written(sizes)


def _connected_order(graph: Graph) -> list[Edge]:
    """Edges between named nodes, from the hub outwards, so that every prefix is connected."""
    remaining = [
        Edge(source, relation.replace("_", " "), target)
        for source, relation, target in graph.labelled_edges()
        if source != target and not is_symbol(source) and not is_symbol(target)
    ]
    degrees = Counter(end for edge in remaining for end in (edge.source, edge.target))
    reached = {label for label, _ in degrees.most_common(1)}
    ordered: list[Edge] = []
    while touching := [e for e in remaining if e.source in reached or e.target in reached]:
        # Chains teach more than stars: follow the latest effect where it leads on.
        onward = [e for e in touching if ordered and e.source == ordered[-1].target]
        ordered.append(edge := (onward or touching)[0])
        remaining.remove(edge)
        reached |= {edge.source, edge.target}
    return ordered


def _spelled_out(text: str, graph: Graph) -> str:
    """Names in place of symbols, whose definitions may not survive the cut."""
    names = {node.id: node.label for node in graph.nodes}
    text = re.sub(r"(?m)^#.*$|\*\*|^\s*(?:[-*]|\d+\.) ", "", text)
    return with_names(text, names)


def _without_chains(written: list[str]) -> list[str]:
    """A small model that learns "A → B → C" never learns to end it. One link in words is safe."""
    if plain := [sentence for sentence in written if not _ARROW.search(sentence)]:
        return plain
    links = [_ARROW.split(sentence)[:2] for sentence in written[:1]]
    return [f"{cause} leads to {re.split('[,;]', effect)[0]}" for cause, effect in links]


def _pieces(text: str) -> list[str]:
    """Sentences, the long ones parted at their clauses. Any prefix of these reads as prose."""
    pieces = []
    for sentence in _without_chains(list(sentences(text))):
        piece = ""
        for clause in re.split(r"(?=[;:] |, (?:where|while|but|which|as|with|\w+ing) )", sentence):
            piece += clause
            if len(piece.split()) >= _SHORTEST_WORDS and piece.count("(") == piece.count(")"):
                pieces.append(piece)
                piece = ""
        if piece or pieces:
            pieces += [piece] if piece else []
            pieces[-1] += " "
    return pieces


def _finished(text: str) -> str:
    text = text.strip().rstrip(",;:")
    return text if not text or text[-1] in ".!?" else text + "."
