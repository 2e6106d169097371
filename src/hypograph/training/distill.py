"""`distill`: the paper's preference records, from passages or from existing traces."""

import itertools
import sqlite3
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from hypograph.blocking import for_each, wait_for
from hypograph.errors import CallError, InputError
from hypograph.files import PathLike, Record, to_jsonl, write_text
from hypograph.models import hub
from hypograph.models.chat import Request, user
from hypograph.models.connect import Model, connect
from hypograph.models.journal import JournaledChat, journal_beside
from hypograph.models.structured import TEXT, ask_for, object_schema, text_in
from hypograph.notices import progress
from hypograph.reasoning.modes import Reasoner
from hypograph.settings import Role, Settings
from hypograph.trace import parse, read_strictly
from hypograph.trace.claims import words_of
from hypograph.trace.sentences import sentences
from hypograph.training.condense import condense
from hypograph.training.sources import Source, read_sources

_QUESTION = (
    "Write one expert question about a mechanism that the passage explains. It must stand alone: "
    "never mention the passage, its authors or its figures."
)


@dataclass
class DistillReport:
    written: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    last_error: str | None = None


class _Dropped(Exception):
    """The reason why a row makes no record."""


def distill(
    sources: Sequence[PathLike],
    out: PathLike,
    *,
    limit: int | None = None,
    budget: int | None = None,
    tokenizer: str | None = None,
    per_question: int = 1,
    settings: Settings | None = None,
) -> DistillReport:
    """Finished calls are kept beside `out`, so the same call resumes without paying again."""
    if any(Path(source).resolve() == Path(out).resolve() for source in sources):
        raise InputError(f"{out} is one of the sources. Choose another --out.")
    everything = itertools.chain.from_iterable(read_sources(str(source)) for source in sources)
    if not limit and any(str(source).startswith("hf:") for source in sources):
        raise InputError("A streamed data set may have no end. Say how many rows with --limit.")
    rows = list(itertools.islice(everything, limit))
    count_tokens = _token_counter(tokenizer or hub.FALLBACK_MODEL) if budget else len
    distiller = _Distiller(settings or Settings.load(), budget, count_tokens, per_question)
    with closing(journal_beside(out)) as distiller.journal:
        records = wait_for(distiller.run(rows))
    report = distiller.report
    if not records:
        reasons = ", ".join(f"{count} {reason}" for reason, count in report.dropped.items())
        raise InputError(
            f"No row made a record ({reasons}). {report.last_error or 'Check the source.'}"
        )
    write_text(out, to_jsonl(records))
    report.written = len(records)
    return report


def _token_counter(model: str) -> Callable[[str], int]:
    from tokenizers import Tokenizer

    folder = hub.fetch(hub.full_name(model), ["tokenizer.json"], ["tokenizer.json"])
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_truncation()
    return lambda text: len(tokenizer.encode(text, add_special_tokens=False))


class _Distiller:
    def __init__(
        self,
        settings: Settings,
        budget: int | None,
        count_tokens: Callable[[str], int],
        per_question: int,
    ) -> None:
        self.settings, self.budget, self.count_tokens = settings, budget, count_tokens
        self.per_question = per_question
        self.asked: Counter[str] = Counter()
        self.report = DistillReport()
        self.models: dict[Role, Model] = {}
        self.journal: sqlite3.Connection

    async def run(self, rows: list[Source]) -> list[Record]:
        records: dict[int, Record] = {}
        needed: dict[Role, bool] = {
            "teacher": any(row.passage for row in rows),
            "cheap": not all(row.rejected for row in rows),
        }
        async with AsyncExitStack() as stack:
            for role in (role for role in needed if needed[role]):
                connection = connect(self.settings, role, context=self.settings.max_tokens + 2048)
                self.models[role] = await stack.enter_async_context(connection)
            advance = stack.enter_context(progress("Distilling", len(rows)))

            async def one(number: int) -> None:
                try:
                    records[number] = await self._record(rows[number])
                except _Dropped as reason:
                    self.report.dropped[str(reason)] += 1
                except CallError as error:
                    self.report.dropped["failed call"] += 1
                    self.report.last_error = str(error)
                advance(1, f"{len(records):,} records")

            width = max((model.concurrency for model in self.models.values()), default=1)
            await for_each(range(len(rows)), one, width)
        return [records[number] for number in sorted(records)]

    async def _record(self, source: Source) -> Record:
        if not (source.passage or source.question.strip()):
            raise _Dropped("no passage or question")
        question = source.question or await ask_for(
            self.models["teacher"].chat,
            _QUESTION,
            {"passage": source.passage},
            object_schema(question=TEXT),
            lambda fields: text_in(fields, "question"),
            journal=self.journal,
        )
        key = " ".join(word for word in words_of(question) if word.isalnum())
        if self.asked[key] >= self.per_question:
            raise _Dropped("duplicate question")
        self.asked[key] += 1
        try:
            raw_output = (
                await self._teach(question, source) if source.passage else source.raw_output
            )
            record = self._checked(question, raw_output)
        except (_Dropped, CallError):
            self.asked[key] -= 1
            raise
        return record | {
            "rejected": source.rejected or await self._shallow(question),
            "source": source.place,
        }

    async def _teach(self, question: str, source: Source) -> str:
        teacher = self.models["teacher"]
        # A teacher on a server is taken to be strong enough to follow the format.
        served = self.settings.for_role("teacher").base_url and teacher.mode == "guided"
        mode = self.settings.mode or ("prompted" if served else teacher.mode)
        reasoner = Reasoner(replace(teacher, mode=mode), self.settings).journaled(self.journal)
        prompt = f"Background, not to be cited:\n{source.passage}\n\nQuestion: {question}"
        trace = await reasoner.answer(prompt)
        if trace.failure == "cut off":
            raise _Dropped("cut off")
        return trace.raw_output

    def _checked(self, question: str, raw_output: str) -> Record:
        reading = read_strictly(raw_output)
        if reading.graph is None or not reading.graph.nodes:
            raise _Dropped("graph does not parse")
        if not reading.answer:
            raise _Dropped("empty answer")
        chosen: str | None = "<think>\n" + raw_output.split("<think>", 1)[-1].strip()
        if self.budget:
            chosen = condense(parse(chosen or "", question), self.budget, self.count_tokens)
        if chosen is None:
            raise _Dropped("does not fit the budget")
        return {
            "prompt": question,
            "answer": reading.answer,
            "chosen": chosen,
            "teacher_graph_json": read_strictly(chosen).sections["graph_json"],
        }

    async def _shallow(self, question: str) -> str:
        request = Request(
            [user(f"{question}\n\nAnswer in one to three sentences.")], 80, 0.2, thinking=False
        )
        reply = await JournaledChat(self.models["cheap"].chat, self.journal).complete(request)
        said = sentences(reply.visible)
        if not (answer := " ".join((said[:-1] or said if reply.cut_off else said)[:3])):
            raise _Dropped("empty shallow answer")
        return answer
