"""One parser with two readings: strict for rewards, and lenient with a list of its repairs."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from hypograph.trace.graph_json import lenient_graph, strict_graph
from hypograph.trace.schema import PHASES, SECTIONS, Graph, Trace
from hypograph.trace.symbols import name_nodes

_TAG = re.compile(
    r"<(/?) ?(think|brainstorm(?:ing)?|graph[_ -]?json|graph|patterns?|synthes[ie]s) ?>", re.I
)
_BY_INITIAL = {"t": "think", "b": "brainstorm", "g": "graph", "p": "patterns", "s": "synthesis"}


class _Tag(NamedTuple):
    name: str
    closing: bool
    start: int
    end: int


@dataclass(frozen=True)
class StrictReading:
    """Only what is there to the letter. `graph` is None unless it parses."""

    sections: dict[str, str]
    graph: Graph | None
    answer: str


def strip_tags(text: str) -> str:
    return _TAG.sub("", text).strip()


def split_at_tag(text: str) -> tuple[str, str, bool, str] | None:
    """The text before the first tag, its name, whether it closes, and the text after it."""
    if found := _TAG.search(text):
        return text[: found.start()], _tag_name(found), bool(found[1]), text[found.end() :]
    return None


def _tag_name(found: re.Match[str]) -> str:
    spelling = found[2].lower()
    return "graph_json" if spelling.endswith("json") else _BY_INITIAL[spelling[0]]


def read_strictly(raw_output: str) -> StrictReading:
    sections = {name: text for name in SECTIONS if (text := _between(raw_output, name)) is not None}
    if (parts := split_thinking(raw_output)) is None:
        return StrictReading(sections, None, "")
    thinking, answer = parts
    sections["think"] = thinking
    block = _between(thinking, "graph_json")
    return StrictReading(sections, strict_graph(block) if block else None, strip_tags(answer))


def _between(text: str, name: str) -> str | None:
    inside, closed, _ = text.partition(f"<{name}>")[2].partition(f"</{name}>")
    return inside.strip() if closed else None


def parse(raw_output: str, question: str = "", cut_off: bool = False) -> Trace:
    """Recover what can be recovered. Set `cut_off` if the reply hit its token limit."""
    text = raw_output.replace("\r\n", "\n")
    repairs: list[str] = []
    tags = _find_tags(text, repairs)
    spans = {name: span for name in SECTIONS if (span := _span(name, tags, len(text), repairs))}
    texts = {name: text[start:end].strip() for name, (start, end) in spans.items()}
    answer = _answer(text, tags, spans, repairs)
    phases = {name: strip_tags(texts.get(name, "")) for name in PHASES}

    graph = Graph()
    ends_in_graph = "graph_json" in spans and spans["graph_json"][1] == len(text)
    if "graph_json" in spans and not ends_in_graph:
        graph = lenient_graph(texts["graph_json"], repairs)
        prose = [phases["graph"], question, phases["brainstorm"], phases["synthesis"]]
        graph = Graph(
            name_nodes(graph.nodes, [*prose, phases["patterns"], answer or ""]), graph.edges
        )
        repairs += [f"no {name} phase" for name in PHASES if name not in spans]

    if cut_off or (answer is None and tags):
        failure = "cut off" if cut_off or not _thinking_ended(tags) else "no answer"
    elif not graph.nodes:
        failure = "unreadable graph" if "graph_json" in spans else "no graph"
    else:
        failure = None
    return Trace(question, raw_output, phases, graph, answer, repairs, failure)


def split_thinking(raw_output: str) -> tuple[str, str] | None:
    """The text in the think block and the text after it; None if the block never ends."""
    thinking, closed, answer = raw_output.partition("</think>")
    # A chat template may have written the opening tag already.
    return (thinking.split("<think>", 1)[-1], answer) if closed else None


def thinking_text(raw_output: str) -> str:
    """All that stands in the think block, in whatever format."""
    return parts[0].strip() if (parts := split_thinking(raw_output)) else ""


def _find_tags(text: str, repairs: list[str]) -> list[_Tag]:
    tags, misspelt = [], {}
    for found in _TAG.finditer(text):
        name = _tag_name(found)
        if found[0] != f"<{found[1]}{name}>":
            misspelt[name] = f"read <{found[2]}> as <{name}>"
        tags.append(_Tag(name, bool(found[1]), found.start(), found.end()))
    repairs += misspelt.values()
    return tags


def _span(name: str, tags: list[_Tag], length: int, repairs: list[str]) -> tuple[int, int] | None:
    """The innermost first pair of tags, so that prose which mentions a tag does not open it."""
    opening = None
    for index, tag in enumerate(tags):
        if tag.name == name and not tag.closing:
            opening = index
        elif tag.name == name and opening is not None:
            return tags[opening].end, tag.start
    if opening is None:
        return None
    if opening + 1 == len(tags):
        return tags[opening].end, length
    repairs.append(f"closed <{name}>")
    return tags[opening].end, tags[opening + 1].start


def _thinking_ended(tags: list[_Tag]) -> bool:
    return any(tag.closing and tag.name == "think" for tag in tags)


def _answer(
    text: str, tags: list[_Tag], spans: dict[str, tuple[int, int]], repairs: list[str]
) -> str | None:
    if not tags:
        return text.strip() or None
    phases_end = max((end for _, end in spans.values()), default=0)
    closings = [tag for tag in tags if tag.closing and tag.name == "think"]
    # An answer may wrap itself in a phase's tags; the graph is what the thinking must hold.
    graph_end = spans.get("graph_json", (0, 0))[1]
    if closing := next((tag for tag in closings if tag.start >= graph_end), None):
        start = closing.end
    elif "synthesis" in spans and strip_tags(text[phases_end:]):
        repairs.append("took the text after the last phase as the answer")
        start = phases_end
    else:
        return None
    if tags[-1].start >= start and closing:
        repairs.append("removed stray tags from the answer")
    return strip_tags(text[start:]) or None
