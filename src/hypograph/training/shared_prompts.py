"""Scores a group's completions on one pass over their prompt, and with no padding.

TRL runs the prompt again for each completion, and pads each to the longest. On a CPU that is over
a third of a step.
"""

from typing import Any

import torch
from torch.nn.functional import pad
from transformers import DynamicCache


def score_completions(
    model: Any, ids: torch.Tensor, mask: torch.Tensor, width: int
) -> tuple[torch.Tensor, torch.Tensor]:
    """The log-probabilities and entropies of the last `width` columns, through TRL's fused head."""
    prefixes, log_probabilities, entropies = {}, [], []
    for row, kept in zip(ids, mask.bool(), strict=True):
        prompt, completion = row[:-width][kept[:-width]], row[-width:][kept[-width:]]
        if (key := tuple(prompt.tolist())) not in prefixes:
            read = model(input_ids=prompt[None, :-1], use_cache=True, logits_to_keep=1)
            prefixes[key] = read.cache
        rest = torch.cat([prompt[-1:], completion])[None]
        cache = DynamicCache(prefixes[key])
        scored = model(input_ids=rest, labels=rest, cache=cache, fused_lm_head=True)
        padding = (0, width - len(completion))
        log_probabilities.append(pad(scored.log_probs, padding))
        entropies.append(pad(scored.entropy, padding))
    return torch.cat(log_probabilities), torch.cat(entropies)
