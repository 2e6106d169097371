"""GRPO rollouts on a CPU: the embedded engine, with the current adapter merged in."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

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
        seeds = torch.randint(2**31 - 1, (len(prompts),)).tolist()
        with TemporaryDirectory() as scratch:
            gguf = Path(scratch, "policy.gguf")
            trainer.accelerator.unwrap_model(trainer.model).save_pretrained(
                scratch, save_embedding_layers=False
            )
            convert(self._base, gguf, "q8", adapter=Path(scratch))
            room = max(map(len, prompt_ids)) + arguments.max_completion_length + 8
            share = max(1, (os.cpu_count() or 1) // arguments.world_size)
            shape = EngineShape(
                gguf,
                min(len(prompts), _MAX_SLOTS),
                room,
                share if arguments.world_size > 1 else None,
            )
            engine = Engine(shape)

            def sample(ids: list[int], seed: int) -> list[dict[str, Any]]:
                reply = engine.server.handle_completions(
                    {
                        "prompt": ids,
                        "max_tokens": arguments.max_completion_length,
                        "temperature": arguments.temperature,
                        "seed": seed,
                        "n_probs": 1,
                        "post_sampling_probs": True,
                    }
                )
                if "choices" not in reply:
                    raise ModelError(f"A rollout failed: {reply}. Try --rollouts transformers.")
                return list(reply["choices"][0]["logprobs"]["content"])

            with ThreadPoolExecutor(shape.slots) as threads:
                samples = list(threads.map(sample, prompt_ids, seeds))
            del engine.server
        return {
            "prompt_ids": prompt_ids,
            "completion_ids": [[token["id"] for token in tokens] for tokens in samples],
            "logprobs": [[math.log(max(t["prob"], 1e-30)) for t in tokens] for tokens in samples],
        }
