"""A small natural-language-inference model, run in NumPy so that it needs no torch.

Its publishers ship only safetensors, and the model is a plain six-layer RoBERTa.
"""

from functools import cache

import numpy as np
from scipy.special import erf, softmax
from tokenizers import Tokenizer

from hypograph.models import hub
from hypograph.models.weights import Floats, Weights

ENTAILMENT_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"


class Entailment:
    def __init__(self) -> None:
        files = ("config.json", "tokenizer.json", "model.safetensors")
        folder = hub.fetch(ENTAILMENT_MODEL, files, files)
        self._config = hub.read_config(folder / "config.json")
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(300)
        stored = Weights(folder)
        self._weights = {
            name.removeprefix("roberta."): stored.read(name)
            for name in stored.shapes
            if not name.endswith("_ids")
        }

    def probabilities(self, premise: str, hypothesis: str) -> dict[str, float]:
        """Of `entailment`, `contradiction` and `neutral`."""
        ids = self._tokenizer.encode(premise, hypothesis).ids
        tables = (
            f"embeddings.{kind}_embeddings.weight" for kind in ("word", "position", "token_type")
        )
        words, positions, types = (self._weights[name] for name in tables)
        states = self._norm(words[ids] + positions[2 : 2 + len(ids)] + types[0], "embeddings")
        for layer in range(self._config["num_hidden_layers"]):
            states = self._layer(states, f"encoder.layer.{layer}")
        pooled = np.tanh(self._linear(states[0], "classifier.dense"))
        shares = softmax(self._linear(pooled, "classifier.out_proj"))
        return {name: float(shares[int(at)]) for at, name in self._config["id2label"].items()}

    def _layer(self, states: Floats, name: str) -> Floats:
        heads = self._config["num_attention_heads"]
        query, key, value = (
            self._linear(states, f"{name}.attention.self.{part}")
            .reshape(len(states), heads, -1)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attention = softmax(query @ key.mT * query.shape[-1] ** -0.5, axis=-1)
        attended = (attention @ value).swapaxes(0, 1).reshape(states.shape)
        attended = self._linear(attended, f"{name}.attention.output.dense")
        states = self._norm(states + attended, f"{name}.attention.output")
        inner = self._linear(states, f"{name}.intermediate.dense")
        inner = inner * (1 + erf(inner * 0.5**0.5)) / 2
        return self._norm(states + self._linear(inner, f"{name}.output.dense"), f"{name}.output")

    def _linear(self, states: Floats, name: str) -> Floats:
        return states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _norm(self, states: Floats, name: str) -> Floats:
        deviation = np.sqrt(states.var(-1, keepdims=True) + self._config["layer_norm_eps"])
        scaled = (states - states.mean(-1, keepdims=True)) / deviation
        gain, bias = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return np.asarray(scaled * gain + bias)


@cache
def load_entailment() -> Entailment:
    return Entailment()
