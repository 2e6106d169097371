"""Divergence, probes and the logit lens, all pooled from one teacher-forced pass a trace."""

import warnings
from collections import defaultdict
from typing import Any

import numpy as np
import torch

from hypograph.analysis.residual import Example, Residual
from hypograph.stats import mean_interval

PROBE_QUESTIONS, LENS_QUESTIONS, SPAN_TOKENS = 30, 20, 50
_HELD_OUT = 0.3
_LENS_WORDS = {
    "reasoning": "because therefore maybe consider if however",
    "answer": "thus summary answer suggests conclusion",
    "causal": "causes leads mechanism due results",
    "uncertainty": "may could might possible perhaps",
    "contrast": "however although whereas tradeoff but",
    "control": "table water green during people",
}


class LayerPool:
    """Keeps means and a bounded sample, so that memory does not grow with layers times tokens."""

    def __init__(self, residual: Residual, tokenizer: Any) -> None:
        self._residual, self._seen = residual, 0
        self._random = torch.Generator().manual_seed(0)
        self._divergence: dict[str, list[np.ndarray]] = defaultdict(list)
        self._lens: dict[str, list[np.ndarray]] = defaultdict(list)
        self._samples: list[np.ndarray] = []
        self._lens_tokens = {}
        for name, words in _LENS_WORDS.items():
            forms = [
                space + form
                for word in words.split()
                for form in (word, word.capitalize())
                for space in ("", " ")
            ]
            encoded = tokenizer(forms, add_special_tokens=False)["input_ids"]
            self._lens_tokens[name] = sorted({ids[0] for ids in encoded if len(ids) == 1})

    def add(self, example: Example) -> None:
        thinking, answer = example.spans["thinking"], example.spans["answer"]
        middle = (thinking.start + thinking.stop) // 2
        spans = example.spans | {
            "first half": slice(thinking.start, middle),
            "second half": slice(middle, thinking.stop),
        }
        spans |= {
            f"{name} opening": slice(s.start, min(s.stop, s.start + SPAN_TOKENS))
            for name, s in (("thinking", thinking), ("answer", answer))
        }
        count = min(SPAN_TOKENS, thinking.stop - thinking.start, answer.stop - answer.start)
        picks = torch.cat(
            [
                s.start + torch.randperm(s.stop - s.start, generator=self._random)[:count]
                for s in (thinking, answer)
            ]
        )
        pooled, sampled = [], []

        def pool(layer: int, states: torch.Tensor) -> None:
            pooled.append(
                torch.stack([states[span].float().mean(dim=0) for span in spans.values()]).cpu()
            )
            if self._seen < PROBE_QUESTIONS:
                sampled.append(states[picks].float().cpu())

        self._residual.run(example.ids, pool)
        means = dict(zip(spans, torch.stack(pooled, dim=1), strict=True))
        pairs = {name: (name, "answer") for name in example.spans if name != "answer"}
        for name, (first, second) in (
            pairs | {"control: halves of the thinking": ("first half", "second half")}
        ).items():
            self._divergence[name].append(
                1 - torch.cosine_similarity(means[first], means[second]).numpy()
            )
        if sampled:
            self._samples.append(torch.stack(sampled).numpy())
        if self._seen < LENS_QUESTIONS:
            before, after = (
                self._residual.logits(means[f"{name} opening"]).softmax(-1)
                for name in ("thinking", "answer")
            )
            for name, tokens in self._lens_tokens.items():
                self._lens[name].append((after - before)[:, tokens].sum(dim=1).cpu().numpy())
        self._seen += 1

    def divergence(self) -> list[dict[str, Any]]:
        """1 − cosine between each span's mean state and the answer's."""
        return [
            {
                "span": name,
                "layer": layer,
                "mean": float(values.mean()),
                "sd": float(values.std(ddof=1)) if len(values) > 1 else None,
                "n": len(values),
            }
            for name, rows in self._divergence.items()
            for layer, values in enumerate(np.transpose(rows))
        ]

    def lens(self) -> list[dict[str, Any]]:
        """Each category's probability in the answer, less that in the thinking."""
        return [
            {"category": name, "layer": layer} | mean_interval(values)
            for name, rows in self._lens.items()
            for layer, values in enumerate(np.transpose(rows))
        ]

    def probes(self) -> list[dict[str, Any]]:
        """Tells answer tokens from thinking tokens, scored on questions that it never saw."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression
        from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        held = max(1, round(_HELD_OUT * len(self._samples)))
        parts = self._samples[:-held], self._samples[-held:]
        labels, truth = (
            np.concatenate([np.repeat([0, 1], s.shape[1] // 2) for s in part]) for part in parts
        )
        taught = {"real": labels, "control: shuffled": np.random.default_rng(0).permutation(labels)}
        rows = []
        for layer in range(self._residual.depth + 1):
            train, test = (np.concatenate([sample[layer] for sample in part]) for part in parts)
            for name, targets in taught.items():
                with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
                    probe = make_pipeline(StandardScaler(), LogisticRegression(max_iter=200)).fit(
                        train, targets
                    )
                margins = probe.decision_function(test)
                rows.append(
                    {
                        "labels": name,
                        "layer": layer,
                        "accuracy": float(accuracy_score(truth, margins > 0)),
                        "auroc": float(roc_auc_score(truth, margins)),
                        "f1": float(f1_score(truth, margins > 0)),
                    }
                )
        return rows
