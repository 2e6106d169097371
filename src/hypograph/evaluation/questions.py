"""`benchmark build`: from each paper's findings, one question and then a refined one.

The paper has a model copy out the sections. Here code finds them by their headings, which costs
nothing and cannot invent.
"""

import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from hypograph.blocking import for_each, wait_for
from hypograph.errors import CallError, InputError
from hypograph.files import PathLike, Record, to_jsonl, write_text
from hypograph.models.chat import Chat
from hypograph.models.connect import connect
from hypograph.models.journal import journal_beside
from hypograph.models.structured import TEXT, ask_for, choice_schema, object_schema, text_in
from hypograph.notices import progress
from hypograph.papers.documents import HEADING, read_each, read_pages
from hypograph.settings import Settings

CATEGORIES = {
    "hidden_variable_identification": "find the unstated variable that reconciles observations",
    "model_abstraction_and_breakdown": "say what a simple model leaves out and where it fails",
    "tradeoff_and_non_monotonicity": "explain competing effects and an optimum",
    "cross_domain_mapping": "map a mechanism onto another field",
    "causal_multiscale_reasoning": "follow a cause from small scales to large ones",
}
_SECTIONS = ("abstract", "results", "discussion", "conclusion")
_SHORTEST, _SHOWN = 200, 8000
_DRAFT = (
    "From the findings, write one exam question: a single paragraph of 150 to 200 words that "
    "stands alone and never cites the paper. Describe a system, its interacting variables and a "
    "puzzle, and close with a task that demands mechanistic reasoning. Choose its question_type."
)
_REFINE = (
    "Polish the wording of the question, to between 120 and 250 words. Keep its system, "
    "variables, causality, type and difficulty, and add no claim."
)


@dataclass
class BuildReport:
    written: int = 0
    skipped: dict[str, str] = field(default_factory=dict)


def find_sections(text: str) -> dict[str, str]:
    """Merged results and discussion count as results. An absent section is empty."""
    sections, current = dict.fromkeys(_SECTIONS, ""), None
    depth = 0
    for line in text.split("\n"):
        level = len(line) - len(line.lstrip("#"))
        if (known := HEADING.fullmatch(line)) or 0 < level <= depth:
            name = known[1].lower() if known else ""
            current, depth = next((s for s in _SECTIONS if name.startswith(s[:6])), None), level
        elif current:
            sections[current] += line + "\n"
    return {name: body.strip() for name, body in sections.items()}


def findings(text: str) -> str:
    """The four sections, sharing the room evenly; or the paper's start, if it has no such
    headings."""
    sections = {name: body for name, body in find_sections(text).items() if body}
    room = _SHOWN
    for left, name in enumerate(sorted(sections, key=lambda name: len(sections[name]))):
        sections[name] = sections[name][: room // (len(sections) - left)]
        room -= len(sections[name])
    return (
        "\n\n".join(f"## {name.capitalize()}\n{body}" for name, body in sections.items())
        or text[:_SHOWN]
    )


def build_benchmark(
    papers: PathLike, out: PathLike, *, balanced: bool = False, settings: Settings | None = None
) -> BuildReport:
    """`balanced` deals the five categories out in turn. The same call resumes."""
    documents = [(name, "\n".join(pages)) for name, pages in read_each(papers, read_pages)]
    report = BuildReport(
        skipped={
            name: "under 200 characters"
            for name, text in documents
            if len(findings(text)) < _SHORTEST
        }
    )
    documents = [document for document in documents if document[0] not in report.skipped]
    rows: dict[int, Record] = {}

    async def build(journal: sqlite3.Connection) -> None:
        async with connect(settings or Settings.load(), "teacher", context=4096) as model:
            with progress("Writing questions", len(documents)) as advance:

                async def one(number: int) -> None:
                    name, text = documents[number]
                    kinds = (
                        [list(CATEGORIES)[number % len(CATEGORIES)]]
                        if balanced
                        else list(CATEGORIES)
                    )
                    try:
                        rows[number] = {"file": name} | await _question(
                            model.chat, journal, text, kinds
                        )
                    except CallError as error:
                        report.skipped[name] = str(error)
                    advance()

                await for_each(range(len(documents)), one, model.concurrency)

    with closing(journal_beside(out)) as journal:
        wait_for(build(journal))
    if not rows:
        name, reason = next(iter(report.skipped.items()))
        raise InputError(f"No paper gave a question. {name}: {reason}")
    write_text(
        out, to_jsonl({"id": at} | rows[number] for at, number in enumerate(sorted(rows), 1))
    )
    report.written = len(rows)
    return report


async def _question(chat: Chat, journal: sqlite3.Connection, text: str, kinds: list[str]) -> Record:
    def read_draft(fields: dict[str, Any]) -> Record:
        if fields["question_type"] not in kinds:
            raise ValueError("unknown question_type")
        return {"question_type": fields["question_type"], "question": text_in(fields, "question")}

    meanings = "; ".join(f"{kind}: {CATEGORIES[kind]}" for kind in kinds)
    schema = object_schema(question_type=choice_schema(*kinds), question=TEXT)
    draft = await ask_for(
        chat,
        f"{_DRAFT} The types are {meanings}.",
        {"findings": findings(text)},
        schema,
        read_draft,
        journal=journal,
    )
    try:
        polished = await ask_for(
            chat,
            _REFINE,
            draft,
            object_schema(question=TEXT),
            lambda fields: text_in(fields, "question"),
            journal=journal,
        )
    except CallError:
        polished = ""
    refined = 120 <= len(polished.split()) <= 250
    doi = re.search(r"\b10\.\d{4,9}/[^\s\"<>]*\w", text[:3000])
    opening = text[:3000].split("\n")
    headings = [line for line in opening if line.startswith("# ") and not HEADING.fullmatch(line)]
    return {
        "paper_title": (headings or opening)[0].lstrip("# ")[:200],
        "doi": doi and doi[0],
        **draft,
        "question": polished if refined else draft["question"],
        "refined": refined,
    }
