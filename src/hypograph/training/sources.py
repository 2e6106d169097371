"""What `distill` reads: passages from documents, tables and hub data sets, or finished traces."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from hypograph.errors import InputError, require_extra
from hypograph.files import Record
from hypograph.papers.documents import read_each, read_pages
from hypograph.records import ROW_SUFFIXES, read_records
from hypograph.trace.sentences import sentences

HUB_PREFIX = "hf:"
_PASSAGE_CHARACTERS = 3000
_SHORTEST_PASSAGE = 200
_TEXT_FIELDS = ("text", "passage", "content", "abstract")


class Source(NamedTuple):
    """A passage to ask about, or a question with its trace."""

    place: str
    passage: str = ""
    question: str = ""
    raw_output: str = ""
    rejected: str = ""


def hub_rows(name: str) -> Iterable[Record]:
    """The training split of `owner/name` or `owner/name:config`, streamed."""
    require_extra("train", "datasets")
    import datasets

    try:
        rows: Iterable[Record] = datasets.load_dataset(
            *name.split(":"), split="train", streaming=True
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the data set {name} ({type(error).__name__}). Check the name and your "
            "connection, and set HF_TOKEN if it is gated."
        ) from None
    return rows


def turn_text(value: Any) -> str:
    """A column's text, whether it is stored plain or as chat messages."""
    if isinstance(value, list) and value and isinstance(value[-1], dict):
        value = value[-1].get("content")
    return value if isinstance(value, str) else ""


def read_sources(source: str) -> Iterator[Source]:
    if source.startswith(HUB_PREFIX):
        yield from _from_rows(source, hub_rows(source.removeprefix(HUB_PREFIX)))
    elif Path(source).suffix.lower() in ROW_SUFFIXES:
        rows = read_records(source, one_of=(*_TEXT_FIELDS, "raw_output", "chosen"))
        yield from _from_rows(Path(source).name, rows)
    else:
        for name, pages in read_each(source, read_pages):
            yield from _passages(name, "\n".join(pages))


def _from_rows(name: str, rows: Iterable[Record]) -> Iterator[Source]:
    for number, row in enumerate(rows, 1):
        place = f"{name}, row {number}"
        if "raw_output" in row or "chosen" in row:
            yield Source(
                place,
                question=turn_text(row.get("question") or row.get("prompt")),
                raw_output=turn_text(row.get("raw_output") or row.get("chosen")),
                rejected=turn_text(row.get("rejected")),
            )
        elif field := next((field for field in _TEXT_FIELDS if field in row), None):
            yield from _passages(place, turn_text(row[field]))
        else:
            raise InputError(
                f"{place} needs a text field, or question and raw_output. It has {', '.join(row)}."
            )


def _passages(name: str, text: str) -> Iterator[Source]:
    passages = [""]
    for sentence in sentences(text):
        if passages[-1] and len(passages[-1]) + len(sentence) > _PASSAGE_CHARACTERS:
            passages.append("")
        passages[-1] += sentence[:_PASSAGE_CHARACTERS] + " "
    for number, passage in enumerate(passages, 1):
        if len(passage) >= _SHORTEST_PASSAGE:
            yield Source(f"{name}, passage {number}", passage.strip())
        elif len(passages) == 1:
            yield Source(name)
