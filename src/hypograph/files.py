"""Reading files, and writing them whole or not at all."""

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


def distinct_names(paths: Sequence[PathLike]) -> list[str]:
    """The shortest names that tell files or folders apart in a table."""
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("One file or folder is named twice. Name each once.")
    stems = [Path(path).resolve().stem for path in paths]
    return [
        stem if stems.count(stem) == 1 else str(path)
        for stem, path in zip(stems, paths, strict=True)
    ]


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
