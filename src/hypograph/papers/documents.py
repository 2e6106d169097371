"""PDF, Markdown and text files as pages of plain paragraphs."""

import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import Any, TypeVar

from hypograph.errors import InputError
from hypograph.files import PathLike, check_file, read_text, well_formed
from hypograph.notices import notice

SUFFIXES = (".pdf", ".md", ".markdown", ".txt")
MAX_DOCUMENT_BYTES = 500_000_000
MAX_PAGES = 5000
# A form feed, or the page rule that Marker writes.
_PAGE_BREAK = re.compile(r"\f|(?<=.)\n+\{\d+\}-{20,}\n", re.DOTALL)
_LINE_IN_PARAGRAPH = re.compile(r"(?<=\S) ?\n(?![\n#|]|[-*•] |\d+[.)] )")
HEADING = re.compile(
    r"^[#* ]*(?:[\dIVX]+\.? )?(abstract|introduction|background|(?:materials and )?methods?"
    r"|experimental|results|discussions?|conclusions?|concluding|references|acknowledge?ments?)"
    r"(?: (?:and|&) \w+(?: \w+)?| section| remarks)?[*: ]*$",
    re.IGNORECASE | re.MULTILINE,
)

T = TypeVar("T")


def read_each(path: PathLike, read: Callable[[Path], T]) -> Iterator[tuple[str, T]]:
    """`read` of each document at or under `path`, by name. One that fails is named and skipped."""
    root = Path(path).expanduser()
    if not root.exists():
        raise InputError(f"There is no file or folder {root}. Check the path.")
    files = sorted(root.rglob("*")) if root.is_dir() else [root]
    readable = 0
    for file in files:
        if file.suffix.lower() in SUFFIXES and file.is_file() and not file.name.startswith("."):
            try:
                result = read(file)
            except (InputError, PermissionError) as error:
                notice(f"Skipped: {error}")
                continue
            readable += 1
            yield (file.relative_to(root).as_posix() if root.is_dir() else file.name), result
    if not readable:
        raise InputError(f"{root} holds no readable PDF, Markdown or text file. Check the path.")


def read_pages(path: Path) -> list[str]:
    check_file(path, MAX_DOCUMENT_BYTES)
    if path.suffix.lower() == ".pdf":
        pages = _pdf_pages(path)
    else:
        pages = _PAGE_BREAK.split(re.sub(r"(?m)^(#.*)$", "\\1\n", read_text(path)))
    if not any(page.strip() for page in pages):
        raise InputError(f"{path} is empty.")
    return [_paragraphs(page) for page in pages]


def _pdf_pages(path: Path) -> list[str]:
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(path) as document:
            if len(document) > MAX_PAGES:
                raise InputError(f"{path} has over {MAX_PAGES:,} pages. Split it.")
            pages = [page.get_textpage().get_text_range() for page in document]
            pages[:1] = [_with_title(document[0].get_textpage())]
    except pypdfium2.PdfiumError:
        raise InputError(f"{path} is damaged or has a password. Save a plain copy.") from None
    if sum(len(page.strip()) for page in pages) < 20 * len(pages):
        raise InputError(f"{path} has no text, so it is probably a scan. Run OCR on it.")
    # PDFium marks a hyphen at the end of a line with one of these.
    return [re.sub("[\x02\ufffe\xad]\\s*", "", page).replace("\r\n", "\n") for page in pages]


def _with_title(page: Any) -> str:
    """The first page, with the tallest of its opening lines as a Markdown heading."""
    text = str(page.get_text_range())
    lines = list(islice(re.finditer(r"(?m)^\w[^\r\n]{3,}", text[: page.count_chars()]), 12))
    boxes = [page.get_charbox(line.start(), loose=True) for line in lines]
    heights = [round(top - bottom) for _, bottom, _, top in boxes]
    if len(set(heights)) < 2:
        return text
    first = heights.index(max(heights))
    title = lines[first : first + len(list(takewhile(max(heights).__eq__, heights[first:])))]
    start, end = title[0].start(), title[-1].end()
    return f"{text[:start]}\n# {' '.join(text[start:end].split())}\n{text[end:]}"


def _paragraphs(page: str) -> str:
    page = re.sub("[\ufb00-\ufb06]", lambda found: unicodedata.normalize("NFKC", found[0]), page)
    page = re.sub(r"[^\S\n]+", " ", unicodedata.normalize("NFC", well_formed(page)))
    page = HEADING.sub(lambda found: f"\n{found[0]}\n" if found[1][0].isupper() else found[0], page)
    return re.sub(r"\n\s*", "\n", _LINE_IN_PARAGRAPH.sub(" ", page)).strip()
