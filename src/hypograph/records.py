"""Rows from JSONL, JSON and CSV, as people save them."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from hypograph.errors import InputError
from hypograph.files import PathLike, Record, read_text, well_formed

ROW_SUFFIXES = (".jsonl", ".json", ".csv", ".tsv")
MAX_ROW_CHARACTERS = 32_000_000
_SUMMARY = re.compile(r"(?i)(?:grand |sub-?)?(?:totals?|sum|average|mean|median):?")
# How R, pandas, databases and spreadsheets write an empty cell.
_MISSING = frozenset("NA N/A n/a #N/A <NA> NaN nan NULL null".split())
_LIST_MARK = re.compile(r"^(?:\d+[.)]|[-*•])\s+")
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")


def read_records(
    path: PathLike, required: Sequence[str] = (), *, one_of: Sequence[str] = ()
) -> list[Record]:
    """The rows of a JSONL, JSON or CSV file, with field names in snake case.

    A table's header names all of `required`, and at least one of `one_of`.
    """
    path = Path(path)
    text = _without_fence(read_text(path))
    is_json = path.suffix.lower() in (".json", ".jsonl") or re.match(r"\s*[\[{]", text)
    records = []
    for place, row in (
        _json_rows(path, text) if is_json else _csv_rows(path, text, required, one_of)
    ):
        if not isinstance(row, dict):
            raise InputError(f"{path}, {place}: expected an object with named fields.")
        record = {
            field_name(name): well_formed(value) if isinstance(value, str) else value
            for name, value in row.items()
        }
        for name in required:
            if name not in record or not isinstance(record[name], str | None):
                found = ", ".join(list(record)[:12]) or "no fields"
                raise InputError(f"{path}, {place}: add a text field {name}. It has {found}.")
            record[name] = record[name] or ""
        records.append(record)
    if not records:
        raise InputError(f"{path} has no rows. Check that it is the right file.")
    return records


def read_lines(path: Path) -> list[str]:
    """The items of a typed list, without its numbers, bullets, headings and rules."""
    lines = (line.strip() for line in _without_fence(read_text(path)).split("\n"))
    return [_LIST_MARK.sub("", line) for line in lines if re.match(r"(?!#+ )\W*\w", line)]


def _without_fence(text: str) -> str:
    """Text copied from a chat often comes in a Markdown code fence. Line numbers stay."""
    if opening := re.match(r"(\s*)```\w*[^\S\n]*\n", text):
        return f"{opening[1]}\n{text[opening.end() :].rstrip().removesuffix('```')}"
    return text


def _value(cell: str) -> str:
    return "" if cell.strip() in _MISSING else cell.strip()


def _is_summary(cells: list[str]) -> bool:
    """A row of totals or averages, as a spreadsheet gets under its data."""
    words = [cell.strip() for cell in cells if any(map(str.isalpha, cell))]
    return len(words) == 1 and bool(_SUMMARY.fullmatch(words[0]))


def field_name(name: str) -> str:
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()


def _json_rows(path: Path, text: str) -> Iterator[tuple[str, object]]:
    decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
    end, line, counted = 0, 1, 0
    while (start := _BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, start), start
        # Refuse a long line before parsing, which takes many times the memory of the text.
        limit = start + MAX_ROW_CHARACTERS
        if text[start] != "[" and limit < len(text) and text.find("\n", start, limit) < 0:
            raise _too_long(path, line)
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            reason = error.msg if isinstance(error, json.JSONDecodeError) else "too deep or long"
            raise InputError(
                f"{path}, line {line}: not valid JSON ({reason}). Mend or remove that row."
            ) from None
        if isinstance(value, list):
            yield from ((f"item {number}", row) for number, row in enumerate(value, 1))
        elif end > limit:
            raise _too_long(path, line)
        else:
            yield f"line {line}", value


def _too_long(path: Path, line: int) -> InputError:
    return InputError(f"{path}, line {line}: the row is over 32 MB. Remove it.")


def _csv_rows(
    path: Path, text: str, required: Sequence[str], one_of: Sequence[str]
) -> Iterator[tuple[str, Record]]:
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    stream = io.StringIO(text)
    # The header is the first line that names the required columns, whatever stands above it.
    for number, line in zip(range(1, 21), stream, strict=False):
        for separator in sorted(",;\t|", key=line.count, reverse=True):
            header = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            names = [field_name(name) for name in header]
            chosen = not one_of or set(one_of) & set(names)
            if not any(names) or not set(required) <= set(names) or not chosen:
                continue
            rows = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                for cells in rows:
                    place = f"line {number + rows.line_num}"
                    if len(names) == 1:
                        cells = [f"{separator} ".join(cells)]
                    if any(cell.strip() for cell in cells[len(names) :]):
                        raise InputError(f"{path}, {place}: more cells than columns. Quote them.")
                    if cells != header and any(map(str.strip, cells)) and not _is_summary(cells):
                        pairs = zip(names, cells, strict=False)
                        yield place, {name: _value(cell) for name, cell in pairs if name}
            except csv.Error as error:
                raise InputError(
                    f"{path}, line {number + rows.line_num}: {error}. Check its quotes."
                ) from None
            return
    columns = " and ".join(required) or " or ".join(one_of)
    raise InputError(f"{path} must be JSONL, or a table whose header names {columns}.")
