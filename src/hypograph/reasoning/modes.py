"""`ask`, and the reasoner that `ideate` and the benchmark share with it."""

import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from hypograph.blocking import wait_for
from hypograph.errors import InputError
from hypograph.files import PathLike, well_formed
from hypograph.models.chat import OnText, Reply, Request, system, user
from hypograph.models.connect import Model, connect
from hypograph.models.journal import JournaledChat
from hypograph.reasoning.guided import guide
from hypograph.settings import Settings
from hypograph.trace import Trace, parse

if TYPE_CHECKING:
    from hypograph.papers.library import Library

MAX_QUESTION_CHARACTERS = 100_000
FORMAT_INSTRUCTIONS = """\
Reason in five phases and then answer. Write all of it in your reply, in exactly this layout:

<think>
<brainstorm>
Explore the mechanisms and variables that could matter.
</brainstorm>
<graph>
Name the entities, and state each directed relation between them in a sentence.
</graph>
<graph_json>
{"nodes": [{"id": "..."}], "edges": [{"source": "...", "relation": "...", "target": "..."}]}
</graph_json>
<patterns>
One or two laws that the graph implies.
</patterns>
<synthesis>
The testable hypothesis that follows.
</synthesis>
</think>
The final answer.

The graph is strict JSON with 6 to 16 connected nodes. Each id is a specific quantity or process, \
written out in words and never as a symbol. Each edge runs from cause to effect between declared \
nodes, and its relation gives the sign where there is one, as "increases" and "decreases" do."""


@dataclass(frozen=True)
class Reasoner:
    model: Model
    settings: Settings
    library: "Library | None" = None

    def journaled(self, database: sqlite3.Connection, owner: int | None = None) -> "Reasoner":
        """The same reasoner, keeping each finished call and never paying for it again."""
        chat = JournaledChat(self.model.chat, database, owner)
        return replace(self, model=replace(self.model, chat=chat))

    async def answer(
        self, question: str, on_text: OnText | None = None, thinking: bool | None = None
    ) -> Trace:
        """`on_text` receives the tagged text as it is written."""
        passages = self.library.passages(question) if self.library else []
        sources = "".join(f"[{p['file']}, page {p['page']}] {p['text']}\n\n" for p in passages)
        prompt = (
            f"Passages that may help:\n\n{sources}Question: {question}" if sources else question
        )
        chosen = self.settings
        request = Request(
            [user(prompt)],
            chosen.max_tokens,
            chosen.temperature,
            chosen.top_p,
            chosen.top_k,
            chosen.seed,
            thinking=thinking,
        )
        if self.model.mode == "guided":
            reply = await guide(self.model.chat, request, on_text)
        elif self.model.mode == "prompted":
            reply = await self._prompted(request, on_text)
        else:
            reply = await self.model.chat.complete(request, on_text)
        return replace(
            parse(reply.text, question, reply.cut_off),
            model=self.model.chat.name,
            mode=self.model.mode,
            prompt_tokens=reply.prompt_tokens,
            completion_tokens=reply.completion_tokens,
            notes=list(reply.notes),
            passages=passages,
        )

    async def _prompted(self, request: Request, on_text: OnText | None) -> Reply:
        messages = [system(FORMAT_INSTRUCTIONS), *request.messages]
        reply = await self.model.chat.complete(replace(request, messages=messages), on_text)
        # A reasoning model may draft the trace in thinking of its own, and then write it.
        after = reply.text.partition("</think>")[2]
        return replace(reply, text=after.strip()) if "</graph_json>" in after else reply


def recorded_settings(settings: Settings) -> dict[str, Any]:
    """The settings that shape a trace."""
    engine = {"base_url"} if settings.base_url else {"quantization"}
    names = {"temperature", "top_p", "top_k", "max_tokens", "seed"} | engine
    return settings.model_dump(include=names, exclude_none=True)


def remedy(trace: Trace) -> str:
    if trace.failure == "cut off":
        return "Raise --max-tokens, and check that the server's context size has room for it."
    if trace.mode == "guided":
        return "Try again, or use a larger model."
    return "Use --mode guided, which works with any instruct model."


@asynccontextmanager
async def open_reasoner(
    settings: Settings, papers: PathLike | None = None
) -> AsyncIterator[Reasoner]:
    library = None
    if papers:
        from hypograph.models.embedder import load_embedder
        from hypograph.papers.library import Library

        library = Library(papers, load_embedder(settings.embedder))
    async with connect(settings) as model:
        yield Reasoner(model, settings, library)


def check_question(text: str, what: str = "question") -> str:
    if not text.strip():
        raise InputError(f"The {what} is empty. Write it between quotes.")
    if len(text) > MAX_QUESTION_CHARACTERS:
        raise InputError(f"The {what} is over 100,000 characters. Pass long texts with --papers.")
    return well_formed(text.strip())


def ask(
    question: str,
    *,
    papers: PathLike | None = None,
    on_text: OnText | None = None,
    settings: Settings | None = None,
) -> Trace:
    """One trace and answer. A reply with no graph or no answer has `failure` set."""
    question = check_question(question)
    alone = (settings or Settings.load()).model_copy(update={"concurrency": 1})

    async def answer() -> Trace:
        async with open_reasoner(alone, papers) as reasoner:
            return await reasoner.answer(question, on_text)

    return wait_for(answer())
