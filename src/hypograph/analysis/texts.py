"""Responses as groups of sentences, and their embeddings, which are made only once."""

import hashlib
import textwrap
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from hypograph.files import PathLike, cache_folder
from hypograph.models.embedder import Embedder, Vectors, unit
from hypograph.models.journal import open_cache
from hypograph.notices import progress
from hypograph.records import read_records
from hypograph.trace import PHASES, parse
from hypograph.trace.parser import thinking_text
from hypograph.trace.sentences import sentences

_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"
_BATCH = 4096
# Well within what an embedder reads, so that no part of a text is cut.
_PIECE_CHARACTERS = 500


@dataclass(frozen=True)
class Response:
    """`parts` holds the sentences of the four phases or of plain `thinking`, and of the
    `answer`."""

    question: str
    parts: dict[str, list[str]]

    @property
    def reasoning(self) -> dict[str, list[str]]:
        return {name: texts for name, texts in self.parts.items() if name != "answer"}

    @property
    def structured(self) -> bool:
        return not self.parts.keys().isdisjoint(PHASES)


def read_responses(file: PathLike) -> list[Response]:
    responses = []
    for record in read_records(file, ("question", "raw_output")):
        trace = parse(record["raw_output"], record["question"])
        texts = (
            trace.phases
            if any(trace.phases.values())
            else {"thinking": thinking_text(trace.raw_output)}
        )
        finished = record.get("failure") != "cut off"
        texts = texts | {"answer": (finished and trace.answer) or ""}
        parts = {name: found for name, text in texts.items() if (found := sentences(text))}
        responses.append(Response(" ".join(trace.question.split()), parts))
    return responses


def _pieces(sentence: str) -> list[str]:
    count = -(-len(sentence) // _PIECE_CHARACTERS)
    return textwrap.wrap(sentence, len(sentence) // count + 40) if count > 1 else [sentence]


class SentenceVectors:
    """`embedded` counts the texts that were not in the cache."""

    def __init__(self, responses: Sequence[Response], embedder: Embedder) -> None:
        texts = list(
            dict.fromkeys(
                piece
                for r in responses
                for part in r.parts.values()
                for text in part
                for piece in _pieces(text)
            )
        )
        keys = {
            text: hashlib.blake2b(f"{embedder.name}\0{text}".encode(), digest_size=16).digest()
            for text in texts
        }
        self._vectors: dict[str, Vectors] = {}
        with closing(open_cache(cache_folder("vectors") / "sentences.sqlite", _TABLE)) as cache:
            for text, key in keys.items():
                if row := cache.execute(
                    "SELECT vector FROM vectors WHERE key = ?", (key,)
                ).fetchone():
                    self._vectors[text] = np.frombuffer(row[0], dtype=np.float32)
            new = sorted((text for text in texts if text not in self._vectors), key=len)
            self.embedded = len(new)
            with progress("Embedding", len(new)) as advance:
                for start in range(0, len(new), _BATCH):
                    batch = new[start : start + _BATCH]
                    self._vectors.update(zip(batch, embedder.embed(batch), strict=True))
                    with cache:
                        cache.execute("BEGIN")
                        rows = [(keys[text], self._vectors[text].tobytes()) for text in batch]
                        cache.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
                    advance(len(batch))

    def of(self, texts: Sequence[str]) -> Vectors:
        """One unit row a sentence."""
        return unit(
            np.array([sum(self._vectors[piece] for piece in _pieces(text)) for text in texts])
        )

    def whole(self, texts: Sequence[str]) -> Vectors:
        """All of a long text: the mean of its sentences, weighted by their length."""
        return unit(np.array([len(text) for text in texts], dtype=np.float32) @ self.of(texts))
