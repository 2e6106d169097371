"""What to ask next."""

import itertools
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from hypograph.ideation.live_graph import LiveGraph
from hypograph.models.chat import Chat, Request, user
from hypograph.trace.sentences import sentences

Strategy = Literal["frontier", "novelty", "leap", "converse"]

_FIELDS = (
    "immunology, ecology, control theory, geology, economics, neuroscience, fluid dynamics, "
    "information theory, developmental biology, astrophysics, textile weaving, epidemiology, "
    "civil engineering, plant physiology, network science, thermodynamics"
).split(", ")
_ANGLES = (
    "Which trade-off limits {subject}, and what causes it?",
    "What causes failure or degradation in {subject}, and what slows it?",
    "How does structure at small scales control behaviour at large scales in {subject}?",
    "Which hidden variable could explain conflicting observations of {subject}?",
    "How do processing and history change the outcome in {subject}?",
    "How do temperature and environment change the mechanisms of {subject}?",
    "Which feedback loops amplify or stabilise {subject}?",
    "Which threshold separates different regimes of {subject}?",
)


class Proposal(NamedTuple):
    text: str
    kind: str
    anchor: int | None = None


def opening(topic: str) -> Proposal:
    asked = topic.endswith("?")
    return Proposal(topic if asked else f"Which mechanisms govern {topic}, and how?", "seed")


def _about(topic: str, question: str) -> str:
    return f"Topic: {topic}{'' if topic[-1] in '.?!' else '.'} {question}"


def expansion(topic: str | None, label: str) -> str:
    question = f"Which unresolved mechanisms control {label}, and what do they lead to?"
    return _about(topic, question) if topic else question


def _frontier(graph: LiveGraph, topic: str) -> Iterator[Proposal]:
    # The hub comes first, or a small graph would spend it as a leaf.
    picks = [("hub", graph.visit_hub())] + [("leaf", graph.visit_lowest_degree()) for _ in range(2)]
    for kind, concept in picks:
        if concept is not None:
            yield Proposal(expansion(topic, graph.label(concept)), kind, concept)


def _novelty(graph: LiveGraph, topic: str) -> Iterator[Proposal]:
    for concept in itertools.islice(iter(graph.visit_outlier, None), 3):
        question = f"Which overlooked aspect of {graph.label(concept)} matters here, and why?"
        yield Proposal(_about(topic, question), "outlier", concept)


def _leap(graph: LiveGraph, topic: str) -> Iterator[Proposal]:
    concept = graph.visit_outlier()
    if concept is not None and (partner := graph.most_dissimilar(concept)) is not None:
        question = f"Which mechanism could join {graph.label(concept)} with {graph.label(partner)}?"
        yield Proposal(_about(topic, question), "join", concept)
    if (concept := graph.visit_outlier()) is not None:
        field = _FIELDS[len(graph.visited) // 2 % len(_FIELDS)]
        question = f"Which principle from {field} applies to {graph.label(concept)}, and how?"
        yield Proposal(_about(topic, question), "transfer", concept)


# `converse` takes its questions from a model and none from the graph.
PROPOSERS: dict[Strategy, Callable[[LiveGraph, str], Iterator[Proposal]]] = {
    "frontier": _frontier,
    "novelty": _novelty,
    "leap": _leap,
    "converse": lambda graph, topic: iter(()),
}


async def converse(questioner: Chat, topic: str, answer: str) -> tuple[Proposal | None, int]:
    """A follow-up to the latest answer, if the model asked one, and the tokens that it cost."""
    prompt = (
        f"First question: {opening(topic).text}\n\nLatest answer: {answer[:3000]}\n\n"
        "Ask one new, specific question about an implication, a tension, an analogy or a deeper "
        "mechanism in that answer. Reply with the question alone."
    )
    reply = await questioner.complete(Request([user(prompt)], 120, 0.7, thinking=False))
    asked = [text.strip('"*“” ') for text in sentences(reply.visible) if "?" in text]
    return Proposal(_about(topic, asked[0]), "follow-up") if asked else None, reply.tokens


def fresh_angles(graph: LiveGraph, topic: str) -> Iterator[Proposal]:
    """Questions without end, for when a strategy has none: the topic, then each concept."""
    for angle in _ANGLES:
        subject = "this" if topic.endswith("?") else topic
        question = angle.format(subject=subject)
        yield Proposal(_about(topic, question) if subject == "this" else question, "angle")
    for lap in itertools.count():
        angle = _ANGLES[lap % len(_ANGLES)]
        field = _FIELDS[lap // len(_ANGLES) % len(_FIELDS)]
        for concept in list(graph.named) if lap < len(_ANGLES) * len(_FIELDS) else []:
            question = angle.format(subject=graph.label(concept))
            borrowed = f" Draw on {field}." if lap >= len(_ANGLES) else ""
            yield Proposal(_about(topic, question + borrowed), "angle", concept)
        round_number = lap // (len(_ANGLES) * len(_FIELDS))
        depth = f" Give the explanation that ranks number {round_number + 1}." * bool(round_number)
        yield Proposal(
            _about(topic, f"{angle.format(subject='this')} Draw on {field}.{depth}"), "angle"
        )
