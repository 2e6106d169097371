"""Guided mode: one conversation, a step a turn, so that any instruct model can write a trace.

Each turn extends the last, and the server reuses the prefix. No prompt holds an example: a small
model copies an example's words into its graph, and its plainness into its science.
"""

import json
import re
from dataclasses import replace
from typing import Any

from hypograph.errors import CallError
from hypograph.models.chat import Chat, OnText, Reply, Request, assistant, system, user
from hypograph.models.structured import (
    TEXT,
    choice_schema,
    list_schema,
    object_schema,
    reply_object,
)
from hypograph.reasoning.guided_graph import graph_of, outcomes, stated_edges, statements
from hypograph.reasoning.guided_terms import sentence_ends, spelled_out, usable_terms
from hypograph.trace import Edge, Graph, render
from hypograph.trace.parser import strip_tags
from hypograph.trace.render import graph_json, in_words, section
from hypograph.trace.sentences import sentences, whole_sentences

ROLE = "You are a careful scientist."
BRAINSTORM = (
    "Explain the mechanism as a chain of causes and effects, in one paragraph of five short "
    "sentences. Say what increases or reduces what."
)
TERMS = "Name the quantities in that chain, and its outcome, in two or three words each, in JSON."
TERMS_IN_WORDS = "Name the quantities in that chain in plain English words, not symbols, in JSON."
# The sign comes last. In "A increases B" a small model picks the verb before it has chosen B.
GRAPH = (
    'Using those names, write five short numbered sentences in the form "As ... increases, ... '
    'increases" or "As ... increases, ... decreases". Do not repeat yourself.'
)
LINKS = "Which of these directly changes which: {terms}? Reply with short sentences, in JSON."
BRIDGE = 'Complete this short sentence, and write it out: "{opening} ...".'
PATTERNS = "State the physical law or principle behind this in one short sentence."
SYNTHESIS = 'State one testable hypothesis that follows, in one sentence: "If ..., then ...".'
ANSWER = "Now answer my first question directly, in two sentences."

_TOKENS = {
    "brainstorm": 180,
    "graph": 130,
    "bridge": 40,
    "patterns": 70,
    "synthesis": 90,
    "answer": 140,
}
_JSON_TOKENS = 250
_LISTED_TERMS = 8
_ENOUGH_TERMS = 2
_ENOUGH_EDGES = 3
_MAX_BRIDGES = 3
_FINISHED_STRINGS = re.compile(r'\[(?:\s*"(?:[^"\\]|\\.)*+"\s*,?)++')


def _plain(reply: Reply, opening: str) -> str:
    """`opening` is what a leading "..." stands for."""
    text = strip_tags(reply.visible)
    # After a turn in JSON, a small model may stay in it.
    if finished := _FINISHED_STRINGS.match(text):
        import json_repair

        items: Any = json_repair.loads(finished[0])
        text = " ".join(f"{str(item).rstrip('.')}." for item in items)
    elif text.startswith('"') and '"' not in text[1:-1]:
        text = text.strip('"')
    return f"{opening} {text[3:].lstrip()}".strip() if text.startswith("...") else text


class _Conversation:
    def __init__(self, chat: Chat, request: Request, on_text: OnText | None) -> None:
        self._chat, self._request, self._on_text = chat, request, on_text
        self._messages = [system(ROLE)]
        self._replies: list[Reply] = []

    def show(self, text: str) -> None:
        if self._on_text:
            self._on_text(text)

    def remember(self, prompt: str, reply: str) -> None:
        self._messages += [user(prompt), assistant(reply)]

    def _failure(self, message: str, tokens: int = 0) -> CallError:
        return CallError(message, tokens + self.total("").tokens)

    async def _call(
        self, prompt: str, limit: int, on_text: OnText | None = None, schema: Any = None
    ) -> Reply:
        if (left := self._request.max_tokens - self.total("").completion_tokens) <= 0:
            raise self._failure("A guided trace ran out of tokens. Raise --max-tokens.")
        messages = [*self._messages, user(prompt)]
        request = replace(
            self._request,
            messages=messages,
            max_tokens=min(limit, left),
            thinking=False,
            schema=schema,
        )
        try:
            self._replies.append(await self._chat.complete(request, on_text))
        except CallError as error:
            raise self._failure(str(error), error.tokens) from None
        return self._replies[-1]

    async def write(self, name: str, prompt: str, opening: str = "") -> str:
        """Prose, shown a sentence at a time, since an unfinished one is dropped."""
        written = shown = ""

        def show_up_to(text: str) -> None:
            nonlocal shown
            if text.startswith(shown):
                self.show(text[len(shown) :])
                shown = text

        def hear(piece: str) -> None:
            nonlocal written
            written += piece
            text = whole_sentences(_plain(Reply(written), opening))
            if sentences(text) and text.endswith((".", "?")):
                show_up_to(text)

        reply = await self._call(prompt, _TOKENS[name], hear if self._on_text else None)
        text = _plain(reply, opening)
        if not (text := whole_sentences(text) if reply.cut_off else text):
            raise self._failure(
                f"{self._chat.name} wrote nothing for the {name}. Try another model."
            )
        show_up_to(text)
        self.remember(prompt, text)
        return text

    async def phase(self, name: str, prompt: str) -> str:
        self.show(f"<{name}>\n")
        text = await self.write(name, prompt)
        self.show(f"\n</{name}>\n")
        return text

    async def values(self, prompt: str, schema: dict[str, Any]) -> list[Any]:
        """All the values in a JSON reply, in order. The last of a cut-off one may be only half."""
        reply = await self._call(prompt, _JSON_TOKENS, schema=schema)
        fields = reply_object(reply).values()
        values = [
            item for value in fields for item in (value if isinstance(value, list) else [value])
        ]
        return values[:-1] if reply.cut_off else values

    def total(self, text: str) -> Reply:
        return Reply(
            text,
            False,
            sum(reply.prompt_tokens for reply in self._replies),
            sum(reply.completion_tokens for reply in self._replies),
            list(dict.fromkeys(note for reply in self._replies for note in reply.notes)),
        )


async def guide(chat: Chat, request: Request, on_text: OnText | None = None) -> Reply:
    """Answer the request's one message with a whole trace."""
    question = request.messages[0]["content"]
    talk = _Conversation(chat, request, on_text)
    talk.show("<think>\n")
    phases = {"brainstorm": await talk.phase("brainstorm", f"{question}\n\n{BRAINSTORM}")}
    talk.show("<graph>\n")
    phases["graph"], graph = await _graph(talk, question, phases["brainstorm"])
    talk.show("\n</graph>\n" + section("graph_json", graph_json(graph)))
    phases["patterns"] = await talk.phase("patterns", PATTERNS)
    phases["synthesis"] = await talk.phase("synthesis", SYNTHESIS)
    talk.show("</think>\n")
    return talk.total(render(phases, graph, await talk.write("answer", ANSWER)))


async def _graph(talk: _Conversation, question: str, brainstorm: str) -> tuple[str, Graph]:
    """Terms, then sentences about them, and then whatever the graph still needs to be whole."""
    schema = object_schema(quantities=list_schema(TEXT, 5, _LISTED_TERMS - 1), outcome=TEXT)
    proposed = await talk.values(TERMS, schema)
    listed = usable_terms(proposed, [brainstorm, question])
    if len(listed) < _ENOUGH_TERMS:
        proposed += await talk.values(TERMS_IN_WORDS, schema)
        listed = usable_terms(proposed, [brainstorm, question])
    talk.remember(TERMS, json.dumps(listed, ensure_ascii=False))
    prose = await talk.write("graph", GRAPH)
    texts = [spelled_out(text, proposed, question) for text in (prose, brainstorm)]
    terms = usable_terms([*listed, *sentence_ends(texts[0])], [texts[0], question, texts[1]])
    edges = stated_edges(terms, texts[:1])
    if _too_few(edges):
        # Free prose is misread more often, and a lone word in it is seldom the quantity meant.
        edges += stated_edges([term for term in terms if " " in term], texts[1:])

    main, *others = outcomes(edges) or listed[-1:] or [""]
    if _too_few(edges):
        linked = {main, *(node.id for node in graph_of(edges).nodes)}
        others += [term for term in listed if term not in linked]
    for other in others[:_MAX_BRIDGES]:
        talk.show("\n")
        opening = f"As {other} increases, {main}"
        sentence = await talk.write("bridge", BRIDGE.format(opening=opening), opening)
        prose += f"\n{sentence}"
        edges += stated_edges([other, main], [sentence])

    if not edges and len(terms) > 1:
        edges = await _picked_edges(talk, terms[:_LISTED_TERMS])
        talk.show(words := f"\n{in_words(edges)}")
        prose += words
    return prose, graph_of(edges)


def _too_few(edges: list[Edge]) -> bool:
    return len(graph_of(edges).edges) < _ENOUGH_EDGES


async def _picked_edges(talk: _Conversation, terms: list[str]) -> list[Edge]:
    """The last resort, for a model that writes no sentence that can be read."""
    choices = statements(terms)
    links = list_schema(choice_schema(*choices), min(len(terms) - 1, _ENOUGH_EDGES), len(terms))
    said = await talk.values(LINKS.format(terms=", ".join(terms)), object_schema(links=links))
    # Not every server enforces a schema.
    chosen = [choices[text] for text in said if isinstance(text, str) and text in choices]
    return graph_of(chosen).edges
