"""Activation patching that really injects, unlike the paper's.

The corrupted run reads another question's thinking in place of its own, token for token. Clean
states are put back at one layer and one span, and the answer's log-probability is measured again.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch

from hypograph.analysis.residual import Example, Residual
from hypograph.stats import mean_interval

_ANSWER_TOKENS = 100


class Patcher:
    def __init__(
        self, residual: Residual, example: Example, other: Example, layers: Sequence[int]
    ) -> None:
        self._residual, self._layers = residual, layers
        answer, thinking = example.spans["answer"], example.spans["thinking"]
        self.clean = example.ids[: min(answer.stop, answer.start + _ANSWER_TOKENS)]
        self.answer = torch.arange(answer.start, len(self.clean))
        self.corrupted = self.clean.clone()
        self.corrupted[thinking] = _fitted(
            other.ids[other.spans["thinking"]], thinking.stop - thinking.start
        )

    def states(self, ids: torch.Tensor) -> tuple[dict[int, torch.Tensor], torch.Tensor]:
        """A run's states at the chosen layers, and its logits for the answer."""
        kept: dict[int, torch.Tensor] = {}

        def keep(layer: int, states: torch.Tensor) -> None:
            if layer in self._layers:
                kept[layer] = states.clone()

        return kept, self._logits(self._residual.run(ids, keep))

    def patched(self, layer: int, positions: torch.Tensor, donor: torch.Tensor) -> torch.Tensor:
        """The corrupted run's logits, with the donor's states at these positions of this layer."""

        def inject(at: int, states: torch.Tensor) -> torch.Tensor | None:
            places = positions.to(states.device)
            return states.index_copy(0, places, donor[places]) if at == layer else None

        return self._logits(self._residual.run(self.corrupted, inject))

    def log_probability(self, logits: torch.Tensor) -> float:
        return -float(torch.nn.functional.cross_entropy(logits.cpu(), self.clean[self.answer]))

    def _logits(self, last: torch.Tensor) -> torch.Tensor:
        return self._residual.logits(last[self.answer - 1])


def _fitted(ids: torch.Tensor, length: int) -> torch.Tensor:
    """The last `length` tokens, repeated if need be, so that the closing tag stays in place."""
    return ids.repeat(-(-length // len(ids)))[-length:]


def patch_all(
    residual: Residual, examples: list[Example], count: int, advance: Callable[[], None]
) -> dict[str, Any]:
    layers = sorted({round(residual.depth * share) for share in (0.1, 0.35, 0.6, 0.85)})
    random = torch.Generator().manual_seed(0)
    recoveries: dict[tuple[str, int], list[float]] = defaultdict(list)
    gaps, own_change, full_error = [], 0.0, 0.0
    for number, example in enumerate(examples[:count]):
        patcher = Patcher(residual, example, examples[(number + 1) % len(examples)], layers)
        clean, clean_logits = patcher.states(patcher.clean)
        own, corrupted_logits = patcher.states(patcher.corrupted)
        unrelated, _ = patcher.states(_fitted(examples[number - 1].ids, len(patcher.clean)))
        floor = patcher.log_probability(corrupted_logits)
        gaps.append(gap := patcher.log_probability(clean_logits) - floor)

        everywhere, middle = torch.arange(len(patcher.clean)), layers[len(layers) // 2]
        own_change = max(
            own_change,
            float(
                (patcher.patched(middle, everywhere, own[middle]) - corrupted_logits).abs().max()
            ),
        )
        full_error = max(
            full_error,
            float((patcher.patched(middle, everywhere, clean[middle]) - clean_logits).abs().max()),
        )

        spans: dict[str, torch.Tensor] = {
            name: everywhere[example.spans[name]]
            for name in ("graph", "synthesis", "thinking")
            if name in example.spans
        }
        trials = {name: (positions, clean) for name, positions in spans.items()}
        if "synthesis" in spans:
            rest = spans["thinking"][~torch.isin(spans["thinking"], spans["synthesis"])]
            scattered = rest[torch.randperm(len(rest), generator=random)[: len(spans["synthesis"])]]
            trials["control: other positions"] = scattered, clean
        trials["control: other question"] = spans["thinking"], unrelated
        # Where corruption did no harm there is nothing to recover.
        for layer in layers if gap > 1e-4 else ():
            for name, (positions, donor) in trials.items():
                gained = (
                    patcher.log_probability(patcher.patched(layer, positions, donor[layer])) - floor
                )
                recoveries[name, layer].append(min(1.5, max(-0.5, gained / gap)))
        advance()
    return {
        "gap": mean_interval(gaps),
        "own_patch_changes_logits_by": own_change,
        "full_patch_misses_clean_logits_by": full_error,
        "recovery": [
            {"patched": name, "layer": layer} | mean_interval(values)
            for (name, layer), values in recoveries.items()
        ],
    }
