"""`benchmark run`: answers a file of questions, then judges the answers."""

import sqlite3
from contextlib import closing
from pathlib import Path

from hypograph.blocking import for_each, wait_for
from hypograph.errors import CallError, InputError
from hypograph.evaluation.rubrics import METRICS, Rubric, judge_response
from hypograph.files import PathLike, Record, to_jsonl, write_text
from hypograph.models.connect import connect
from hypograph.models.journal import journal_beside
from hypograph.notices import progress
from hypograph.reasoning.modes import check_question, open_reasoner
from hypograph.records import ROW_SUFFIXES, read_lines, read_records
from hypograph.settings import Settings

_JUDGED = (
    *(f"{metric}_score" for metric in METRICS),
    "overall_score",
    "summary",
    "judge_error",
    "judge",
    "rubric",
)
_JUDGE_ROOM = 1500


def read_questions(file: PathLike) -> list[Record]:
    """From JSONL, JSON or CSV, or from a text file with one question a line."""
    path = Path(file)
    if path.suffix.lower() in ROW_SUFFIXES:
        rows = read_records(path, ("question",))
    else:
        rows = [{"question": line} for line in read_lines(path)]
    for number, row in enumerate(rows, 1):
        row["question"] = check_question(row["question"], f"question in row {number} of {path}")
    if not rows:
        raise InputError(f"{path} has no questions. Write one a line.")
    return [{"id": number} | row for number, row in enumerate(rows, 1)]


def run_benchmark(
    questions: PathLike,
    out: PathLike,
    *,
    thinking: bool | None = None,
    judge: bool = True,
    preset: Rubric = "fair",
    limit: int | None = None,
    settings: Settings | None = None,
) -> list[Record]:
    """Rows that already have `raw_output` are only judged. The same call resumes."""
    if Path(questions).resolve() == Path(out).resolve():
        raise InputError(f"{out} is the file of questions. Choose another --out.")
    chosen, rows = settings or Settings.load(), read_questions(questions)[:limit]
    with closing(journal_beside(out)) as journal:
        if unanswered := [row for row in rows if "raw_output" not in row]:
            wait_for(_answer(unanswered, chosen, thinking, journal))
            write_text(out, to_jsonl(rows))
        if judge:
            wait_for(_judge(rows, chosen, preset, journal))
    write_text(out, to_jsonl(rows))
    return rows


async def _answer(
    rows: list[Record], settings: Settings, thinking: bool | None, journal: sqlite3.Connection
) -> None:
    # Switching thinking is about the model's own way of answering, and so implies the bare
    # question.
    if thinking is not None and not settings.mode:
        settings = settings.model_copy(update={"mode": "native"})
    async with open_reasoner(settings) as reasoner:
        model = reasoner.model
        kept = reasoner.journaled(journal)
        with progress("Answering", len(rows)) as advance:

            async def one(row: Record) -> None:
                row |= {
                    "model": model.chat.name,
                    "mode": model.mode,
                    "raw_output": "",
                    "error": None,
                }
                try:
                    trace = await kept.answer(row["question"], thinking=thinking)
                    row |= {
                        "raw_output": trace.raw_output,
                        "completion_tokens": trace.completion_tokens,
                    }
                    if trace.failure in ("cut off", "no answer"):
                        row["error"] = row["failure"] = trace.failure
                except CallError as error:
                    row["error"] = str(error)
                advance()

            await for_each(rows, one, model.concurrency)


async def _judge(
    rows: list[Record], settings: Settings, rubric: Rubric, journal: sqlite3.Connection
) -> None:
    for row in rows:
        row |= dict.fromkeys(_JUDGED)
        row["error"] = row.get("error") or (
            None if str(row["raw_output"] or "").strip() else "empty reply"
        )
    if not (answered := [row for row in rows if not row["error"]]):
        return
    longest = max(len(row["question"]) + len(str(row["raw_output"])) for row in answered)
    async with connect(settings, "judge", context=longest // 3 + _JUDGE_ROOM) as model:
        with progress("Judging", len(answered)) as advance:

            async def one(row: Record) -> None:
                row |= {"judge": model.chat.name, "rubric": rubric}
                try:
                    row |= await judge_response(
                        model.chat, journal, row["question"], str(row["raw_output"]), rubric
                    )
                except CallError as error:
                    row["judge_error"] = str(error)
                advance()

            await for_each(answered, one, model.concurrency)
