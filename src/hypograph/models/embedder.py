"""Texts to unit vectors: ONNX without torch by default, sentence-transformers on request."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hypograph.errors import ModelError, require_extra
from hypograph.models import hub

DEFAULT_EMBEDDER = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256
# Small batches stay in the processor's cache.
_BATCH_TOKENS = 1024

Vectors = NDArray[np.float32]


def unit(vectors: NDArray[Any]) -> Vectors:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


class Embedder:
    """Loads its model on first use. Any name but the default goes to sentence-transformers."""

    def __init__(self, name: str) -> None:
        self.name = name

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row a text. Like the model itself, this reads only the start of a long text."""
        distinct = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        if not distinct:
            return np.empty((0, 0), dtype=np.float32)
        if self.name == DEFAULT_EMBEDDER:
            vectors = self._embed_with_onnx(list(distinct))
        else:
            vectors = self._transformer.encode(list(distinct), prompt="", show_progress_bar=False)
        return unit(vectors)[[distinct[text] for text in texts]]

    @cached_property
    def _onnx(self) -> tuple[Any, Any]:
        import onnxruntime
        from tokenizers import Tokenizer

        files = ("onnx/model.onnx", "tokenizer.json")
        folder = hub.fetch(self.name, files, files)
        options = onnxruntime.SessionOptions()
        # Idle threads that spin would starve the language model beside them.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            tokenizer = Tokenizer.from_file(str(folder / files[1]))
            session = onnxruntime.InferenceSession(folder / files[0], options)
        except Exception:  # Neither library has a narrower base class.
            raise ModelError(
                f"The embedder's files are damaged. Delete {folder.parent.parent} and try again."
            ) from None
        tokenizer.no_padding()
        tokenizer.enable_truncation(_MAX_TOKENS)
        return tokenizer, session

    def _embed_with_onnx(self, texts: list[str]) -> Vectors:
        tokenizer, session = self._onnx
        heads = [text[: _MAX_TOKENS * 20] for text in texts]
        tokens = [encoding.ids for encoding in tokenizer.encode_batch_fast(heads)]
        vectors = np.empty((len(texts), session.get_outputs()[0].shape[-1]), dtype=np.float32)
        for rows in _batches([len(ids) for ids in tokens]):
            ids = np.zeros((len(rows), len(tokens[rows[-1]])), dtype=np.int64)
            mask = np.zeros_like(ids)
            for place, row in enumerate(rows):
                ids[place, : len(tokens[row])], mask[place, : len(tokens[row])] = tokens[row], 1
            inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids * 0}
            states = session.run(None, inputs)[0]
            vectors[rows] = (mask[:, None, :].astype(np.float32) @ states)[:, 0]
        return vectors

    @cached_property
    def _transformer(self) -> Any:
        require_extra("embedders", "sentence_transformers")
        from sentence_transformers import SentenceTransformer

        try:
            return SentenceTransformer(self.name)
        except (OSError, ValueError):
            raise ModelError(
                f"Cannot load the embedder {self.name}. Check the name, and set HF_TOKEN if it "
                "is gated."
            ) from None


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Rows by rising length, cut wherever padding would waste more than a new batch costs."""
    batch: list[int] = []
    padding = 0
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch:
            padding += len(batch) * (lengths[row] - lengths[batch[-1]])
            if padding > 32 or (len(batch) + 1) * lengths[row] > _BATCH_TOKENS:
                yield batch
                batch, padding = [], 0
        batch.append(row)
    yield batch


@cache
def _shared(name: str) -> Embedder:
    return Embedder(name)


def load_embedder(name: str | None = None) -> Embedder:
    return _shared(name or DEFAULT_EMBEDDER)
