"""The user's papers, sentence by sentence. Each file is read and embedded once."""

import hashlib
import json
import re
from collections import defaultdict
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hypograph.errors import InputError
from hypograph.files import PathLike, cache_folder, check_file
from hypograph.models.embedder import Embedder, Vectors
from hypograph.models.journal import open_cache
from hypograph.notices import progress
from hypograph.papers.documents import MAX_DOCUMENT_BYTES, read_each, read_pages
from hypograph.trace.claims import content_stems, stems_of
from hypograph.trace.sentences import sentences

_INDEX_TABLE = (
    "CREATE TABLE IF NOT EXISTS papers (key TEXT PRIMARY KEY, sentences TEXT, vectors BLOB)"
)
# Raise this when reading changes, so that files are indexed again.
_INDEX_VERSION = 2
_MIN_RELEVANCE = 0.3
_MAX_SENTENCE_CHARACTERS = 800


class Sentence(NamedTuple):
    file: str
    page: int
    text: str


class Library:
    def __init__(self, path: PathLike, embedder: Embedder) -> None:
        self.embedder = embedder
        self.sentences: list[Sentence] = []
        blocks = []
        index = open_cache(cache_folder("papers") / "index.sqlite", _INDEX_TABLE)
        with closing(index) as self._index, progress("Indexing papers", None):
            for name, (placed, vectors) in read_each(path, self._indexed):
                self.sentences += [Sentence(name, page, text) for page, text in placed]
                blocks.append(vectors)
        self.vectors: Vectors = np.concatenate(blocks)

    def _indexed(self, file: Path) -> tuple[list[tuple[int, str]], Vectors]:
        check_file(file, MAX_DOCUMENT_BYTES)
        with file.open("rb") as stream:
            content = hashlib.file_digest(stream, "sha256").hexdigest()
        key = f"{_INDEX_VERSION} {self.embedder.name} {content}"
        query = "SELECT sentences, vectors FROM papers WHERE key = ?"
        if row := self._index.execute(query, (key,)).fetchone():
            placed = json.loads(row[0])
            return placed, np.frombuffer(row[1], dtype=np.float32).reshape(len(placed), -1)
        placed = [
            (number, text.lstrip("# "))
            for number, page in enumerate(read_pages(file), 1)
            for text in sentences(page)
            if len(text) <= _MAX_SENTENCE_CHARACTERS and len(re.findall(r"[^\W\d]{2,}", text)) > 2
        ]
        if not placed:
            raise InputError(f"{file} has no sentences.")
        vectors = self.embedder.embed([text for _, text in placed])
        row = (key, json.dumps(placed), vectors.tobytes())
        self._index.execute("INSERT OR REPLACE INTO papers VALUES (?, ?, ?)", row)
        return placed, vectors

    def nearest(self, text: str, count: int) -> list[int]:
        """The places of the relevant sentences, the most relevant first."""
        cosines = self.vectors @ self.embedder.embed([text])[0]
        best = np.argpartition(-cosines, min(count, len(cosines) - 1))[:count]
        return [int(at) for at in best[np.argsort(-cosines[best])] if cosines[at] >= _MIN_RELEVANCE]

    @cached_property
    def _places_by_stem(self) -> dict[str, set[int]]:
        places = defaultdict(set)
        for place, sentence in enumerate(self.sentences):
            for stem in stems_of(sentence.text):
                places[stem].add(place)
        return places

    def naming(self, first: str, second: str, claim: str, count: int) -> list[int]:
        """The sentences that hold all the words of both labels, the closest to `claim` first."""
        stems = content_stems(first) | content_stems(second)
        places = sorted(set.intersection(*(self._places_by_stem[stem] for stem in stems)))
        if len(places) <= count:
            return places
        cosines = self.vectors[places] @ self.embedder.embed([claim])[0]
        return [places[at] for at in np.argsort(-cosines)[:count]]

    def passages(self, question: str, count: int = 3) -> list[dict[str, Any]]:
        """The most relevant sentences, each with its neighbours on the same page."""
        passages: list[dict[str, Any]] = []
        used: set[int] = set()
        for place in self.nearest(question, 3 * count):
            if place in used or len(passages) == count:
                continue
            file, page, _ = self.sentences[place]
            around = range(max(place - 1, 0), min(place + 2, len(self.sentences)))
            near = [
                at for at in around if at not in used and self.sentences[at][:2] == (file, page)
            ]
            used.update(near)
            text = " ".join(self.sentences[at].text for at in near)
            passages.append({"file": file, "page": page, "text": text})
        return passages
