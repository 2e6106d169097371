"""GRPO rollouts on a CPU: the embedded engine, with the current adapter merged in."""

import math
import os
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import torch

from hypograph.errors import ModelError
from hypograph.models.convert import convert
from hypograph.models.engine import Engine, EngineShape
from hypograph.training.data import Templater

_MAX_SLOTS = 16


class EmbeddedRollouts:
    """A `rollout_func`. It reports the sampler's own probabilities, so that the loss can correct
    for the gap between 8-bit weights and the policy."""

    def __init__(self, base: Path) -> None:
        self._base = base

    def __call__(self, prompts: list[str], trainer: Any) -> dict[str, list[Any]]:
        arguments = trainer.args
        prompt_ids = list(map(Templater(trainer.processing_class).tokens, prompts))
        # The completions of one request share the pass over its prompt.
        sizes = [(ids, len(list(same))) for ids, same in groupby(prompt_ids)]
        groups = [
            (ids, min(n - at, _MAX_SLOTS)) for ids, n in sizes for at in range(0, n, _MAX_SLOTS)
        ]
        seeds = torch.randint(2**30, (len(groups),)).tolist()
        room = max(map(len, prompt_ids)) + arguments.max_completion_length + 8
        shared = arguments.world_size > 1
        threads = max(1, (os.cpu_count() or 1) // arguments.world_size) if shared else None
        with TemporaryDirectory() as scratch:
            policy, gguf = (
                trainer.accelerator.unwrap_model(trainer.model),
                Path(scratch, "policy.gguf"),
            )
            policy.save_pretrained(scratch, save_embedding_layers=False)
            convert(self._base, gguf, "q8", adapter=Path(scratch))
            slots = min(len(prompts), _MAX_SLOTS)
            engine = Engine(EngineShape(gguf, slots, room, threads, long_replies=True))
            headers = {"Authorization": f"Bearer {engine.key}"}
            with (
                httpx2.Client(headers=headers, timeout=None, trust_env=False) as client,
                ThreadPoolExecutor(engine.shape.slots) as pool,
            ):

                def sample(group: tuple[list[int], int], seed: int) -> list[dict[str, Any]]:
                    ids, count = group
                    # The chat protocol has no token ids, so this uses llama.cpp's own.
                    body = {"prompt": ids, "seed": seed, "temperature": arguments.temperature}
                    body |= {"n_predict": arguments.max_completion_length, "return_tokens": True}
                    body |= {"n_probs": 1, "post_sampling_probs": True, "n_cmpl": count}
                    reply = client.post(f"{engine.server.listening_address}/completion", json=body)
                    if reply.is_error:
                        raise ModelError(
                            f"A rollout failed: {reply.text[:200]}. Try --rollouts transformers."
                        )
                    return list(reply.json()) if count > 1 else [reply.json()]

                samples = list(chain.from_iterable(pool.map(sample, groups, seeds)))
            del engine.server
        return {
            "prompt_ids": prompt_ids,
            "completion_ids": [reply["tokens"] for reply in samples],
            "logprobs": list(map(_log_probabilities, samples)),
        }


def _log_probabilities(reply: dict[str, Any]) -> list[float | None]:
    """The server reports none for a token that ends within a character, and TRL accepts None."""
    reported = deque(reply.get("completion_probabilities", ()))
    return [
        math.log(max(reported.popleft()["prob"], 1e-30))
        if reported and reported[0]["id"] == token
        else None
        for token in reply["tokens"]
    ]
