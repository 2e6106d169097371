"""Reading users' files, and writing ours whole or not at all."""

import csv
import io
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hypograph.errors import InputError

MAX_FILE_BYTES = 2_000_000_000
MAX_ROW_CHARACTERS = 32_000_000
_BETWEEN_VALUES = re.compile(r"[\s,\ufeff]*")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")

Record = dict[str, Any]
PathLike = str | os.PathLike[str]


def cache_folder(name: str) -> Path:
    import platformdirs

    folder = Path(os.environ.get("HYPOGRAPH_CACHE") or platformdirs.user_cache_dir("hypograph"))
    (folder / name).mkdir(parents=True, exist_ok=True)
    return folder / name


def check_file(path: Path, limit: int = MAX_FILE_BYTES) -> None:
    if not path.exists() or path.is_dir():
        raise InputError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > limit:
        raise InputError(f"{path} is over the limit of {limit // 10**6:,} MB. Split it.")


def read_text(path: Path, limit: int = MAX_FILE_BYTES) -> str:
    check_file(path, limit)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def well_formed(text: str) -> str:
    """JSON can spell half of a character, which no file or database accepts."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def read_records(
    path: PathLike, required: Sequence[str] = (), *, one_of: Sequence[str] = ()
) -> list[Record]:
    """The rows of a JSONL, JSON or CSV file, with field names in snake case.

    A table's header names all of `required`, and at least one of `one_of`.
    """
    path = Path(path)
    text = read_text(path)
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


def distinct_names(paths: Sequence[PathLike]) -> list[str]:
    """The shortest names that tell files or folders apart in a table."""
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("One file or folder is named twice. Name each once.")
    stems = [Path(path).resolve().stem for path in paths]
    return [
        stem if stems.count(stem) == 1 else str(path)
        for stem, path in zip(stems, paths, strict=True)
    ]


def field_name(name: str) -> str:
    return re.sub(r"[\s-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()


def _json_rows(path: Path, text: str) -> Iterator[tuple[str, object]]:
    decoder = json.JSONDecoder(strict=False)
    end, line, counted = 0, 1, 0
    while (start := _BETWEEN_VALUES.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            reason = error.msg if isinstance(error, json.JSONDecodeError) else "too deep or long"
            raise InputError(
                f"{path}, line {line}: not valid JSON ({reason}). Mend or remove that row."
            ) from None
        if isinstance(value, list):
            yield from ((f"item {number}", row) for number, row in enumerate(value, 1))
        elif end - start > MAX_ROW_CHARACTERS:
            raise InputError(f"{path}, line {line}: the row is over 32 MB. Remove it.")
        else:
            yield f"line {line}", value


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
                    if cells != header and any(cell.strip() for cell in cells):
                        pairs = zip(names, cells, strict=False)
                        yield place, {name: cell.strip() for name, cell in pairs if name}
            except csv.Error as error:
                raise InputError(
                    f"{path}, line {number + rows.line_num}: {error}. Check its quotes."
                ) from None
            return
    columns = " and ".join(required) or " or ".join(one_of)
    raise InputError(f"{path} must be JSONL, or a table whose header names {columns}.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file. Name a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def to_json(value: object, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent, allow_nan=False)
    # These are legal in JSON, but split lines or drive a terminal.
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)


def to_jsonl(rows: Iterable[object]) -> str:
    return "".join(to_json(row) + "\n" for row in rows)


def to_csv(rows: Iterable[Record], columns: Sequence[str]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def cell(value: object) -> object:
        formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if formula else value

    stream = io.StringIO()
    writer = csv.writer(stream)
    writer.writerow(columns)
    writer.writerows([cell(row.get(column)) for column in columns] for row in rows)
    return stream.getvalue()
