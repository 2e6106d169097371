"""Has a model write a hypothesis up, and checks that it adds no link of its own."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from typing import Any

from hypograph.blocking import for_each
from hypograph.errors import CallError
from hypograph.graph.idea_graph import IdeaGraph
from hypograph.graph.run import Run
from hypograph.models.chat import Chat
from hypograph.models.connect import connect
from hypograph.models.journal import shared_journal
from hypograph.models.structured import TEXT, ask_for, object_schema, text_in
from hypograph.settings import Settings
from hypograph.trace.claims import content_stems, read_claims, stems_of
from hypograph.trace.sentences import sentences

_INSTRUCTIONS = (
    "Write up the hypothesis for a scientist. mechanism: two sentences that follow the given "
    "links and add no other cause or effect. prediction: one sentence that says what an "
    "experiment will show if the hypothesis is right. vary: what that experiment changes. "
    "measure: what it measures."
)
_FIELDS = ("mechanism", "prediction", "vary", "measure")


def foreign_claims(text: str, chain: list[dict[str, Any]], concepts: Sequence[str]) -> list[str]:
    """The sentences that state a link between the run's concepts which the chain does not imply."""
    implied = {(link["source"], link["target"], link["sign"]) for link in chain}
    for _ in chain:
        implied |= {(a, d, s * t) for a, b, s in implied for c, d, t in implied if b == c}
    own = list(dict.fromkeys(link[end] for link in chain for end in ("source", "target")))
    said, own_words = stems_of(text), stems_of(" ".join(own))
    # A part of one of the chain's own labels is shorthand for it, and no other concept.
    labels = own + [
        c for c in concepts if content_stems(c) <= said and not content_stems(c) <= own_words
    ]

    def allowed(cause: str, effect: str, sign: int) -> bool:
        signs = {s for a, b, s in implied if (a, b) == (cause, effect)}
        return bool(signs) and (not sign or bool(signs & {sign, 0}))

    return [
        sentence
        for sentence in sentences(text)
        if not all(
            not claim.negated and allowed(labels[claim.cause], labels[claim.effect], claim.sign)
            for claim in read_claims(sentence, labels)
        )
    ]


async def write_up(
    chat: Chat, journal: sqlite3.Connection, hypothesis: dict[str, Any], concepts: Sequence[str]
) -> dict[str, Any]:
    """The four fields, or a `failure` that says why there are none."""
    chain, objections = hypothesis["chain"], []

    def read(fields: dict[str, Any]) -> dict[str, Any]:
        written = {name: text_in(fields, name) for name in _FIELDS}
        if foreign := foreign_claims(
            f"{written['mechanism']}\n{written['prediction']}", chain, concepts
        ):
            objections.append(f"It went beyond the chain: {foreign[0]}")
            raise ValueError(foreign[0])
        return written

    links = [f"{link['source']} {link['relation']} {link['target']}" for link in chain]
    material = {"hypothesis": hypothesis["statement"], "links": links}
    schema = object_schema(**dict.fromkeys(_FIELDS, TEXT))
    try:
        written = await ask_for(
            chat, _INSTRUCTIONS, material, schema, read, journal=journal, max_tokens=300
        )
    except CallError as error:
        written = {"failure": objections[-1] if objections else str(error)}
    return written | {"model": chat.name}


async def add_write_ups(
    run: Run, graph: IdeaGraph, hypotheses: list[dict[str, Any]], settings: Settings
) -> None:
    labels = [concept.label for concept in graph.concepts if not concept.local]
    with closing(shared_journal()) as journal:
        async with connect(settings, context=1024) as model:

            async def one(hypothesis: dict[str, Any]) -> None:
                hypothesis["write_up"] = await write_up(model.chat, journal, hypothesis, labels)
                run.store.keep_result("write_up", hypothesis["id"], hypothesis["write_up"])

            await for_each(hypotheses, one, model.concurrency)
