"""How much of the programmatic reward a trace keeps under the `grounded` preset.

The paper's formulas look only at shape, so twenty random words in a ladder beat every real trace.
Here they shrink unless the phases say something, the graph comes from them, and it is about the
question. Each test is a ramp, so that a policy can climb it.
"""

import re
from typing import NamedTuple

from hypograph.models.embedder import Vectors
from hypograph.rewards.programmatic import clip
from hypograph.trace import Trace
from hypograph.trace.claims import content_stems, stems_of, words_of
from hypograph.trace.notation import is_local

# A policy that only has the tags right must still beat one that has nothing.
_FLOOR = 0.1
_MAX_CHARACTERS = 20_000
_WORDS_NEEDED = {"brainstorm": 7, "graph": 5, "patterns": 3, "synthesis": 7}
_GRAMMAR = frozenset(
    "the a an of to in on for with by from as at and or but so if then that which is are be it "
    "this can may when while because not".split()
)


class Grounding(NamedTuple):
    content: float
    anchoring: float
    relevance: float

    @property
    def factor(self) -> float:
        return _FLOOR + (1 - _FLOOR) * self.content * self.anchoring * self.relevance


def _ramp(value: float, low: float, high: float) -> float:
    return clip((value - low) / (high - low))


def subject_text(trace: Trace) -> str:
    """What the graph is about, as one text to embed."""
    return ", ".join(node.label for node in trace.graph.nodes[:40])


def grounding(trace: Trace, question: Vectors, subject: Vectors) -> Grounding:
    relevance = _ramp(float(question @ subject), 0.15, 0.35) if trace.graph.nodes else 1.0
    return Grounding(_content(trace), _anchoring(trace), relevance)


def _content(trace: Trace) -> float:
    """Each phase needs words of its own. The two that carry the argument must be sentences."""
    scores, earlier = {}, _triples(words_of(trace.question[:_MAX_CHARACTERS]))
    for name, needed in _WORDS_NEEDED.items():
        words = [word for word in words_of(trace.phases[name][:_MAX_CHARACTERS]) if word.isalnum()]
        triples = _triples(words)
        score = clip(len(set(words)) / needed)
        score *= _ramp(len(triples - earlier) / max(len(words) - 2, 1), 0.05, 0.35)
        if name in ("brainstorm", "synthesis"):
            score *= _ramp(sum(word in _GRAMMAR for word in words) / max(len(words), 1), 0.02, 0.08)
        scores[name], earlier = score, earlier | triples
    return (sum(scores.values()) / len(scores)) ** 2


def _triples(words: list[str]) -> set[tuple[str, str, str]]:
    words = [word for word in words if word.isalnum()]
    return set(zip(words, words[1:], words[2:], strict=False))


def _anchoring(trace: Trace) -> float:
    """The share of nodes that are distinct, named, and found in the reasoning beside the graph."""
    texts = (trace.question, trace.phases["brainstorm"], trace.phases["synthesis"])
    said = stems_of(" ".join(text[:_MAX_CHARACTERS] for text in texts))
    anchored = set()
    for node in trace.graph.nodes:
        stems = content_stems(re.sub(r"\d+", " ", node.label))
        stems = frozenset(stem for stem in stems if len(stem) > 1)
        if stems and not is_local(node.label) and 2 * len(stems & said) > len(stems):
            anchored.add(stems)
    return _ramp(len(anchored) / max(len(trace.graph.nodes), 1), 0.25, 0.65)
