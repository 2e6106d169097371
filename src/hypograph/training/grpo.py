"""Graph-GRPO on TRL: a new LoRA on the merged ORPO model."""

import importlib.util
import math
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer
from trl.trainer.utils import nanstd

from hypograph.errors import InputError
from hypograph.files import PathLike, Record
from hypograph.models.hub import PLAIN_ARCHITECTURES
from hypograph.notices import notice
from hypograph.training.data import Templater, check_lengths, read_rows, split_by_question
from hypograph.training.recipes import HELD_OUT_FILE, Recipe, Rollouts, Tracker
from hypograph.training.rollouts import EmbeddedRollouts
from hypograph.training.session import Session
from hypograph.training.shared_prompts import score_completions

os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")

# The activations of this many completions are held at once: about 3 GB for the laptop preset.
_SHARING_A_PROMPT = 4


class GraphGrpoTrainer(GRPOTrainer):  # type: ignore[misc]
    use_vllm: bool

    def _get_per_token_logps_and_entropies(
        self, model: Any, ids: Any, mask: Any, width: int, *more: Any, **options: Any
    ) -> Any:
        # Only `run_grpo` raises the batch size, and only where prompts can be shared.
        if self.args.per_device_train_batch_size == 1:
            return super()._get_per_token_logps_and_entropies(
                model, ids, mask, width, *more, **options
            )
        with self.accelerator.autocast():
            return *score_completions(model, ids, mask, width), None

    def _compute_loss(self, model: Any, inputs: Record) -> Any:
        # TRL corrects for the gap between sampler and policy only if it thinks that vLLM sampled.
        actual, self.use_vllm = self.use_vllm, self.use_vllm or self.rollout_func is not None
        try:
            return super()._compute_loss(model, inputs)
        finally:
            self.use_vllm = actual

    def _calculate_rewards(self, inputs: Any, prompts: Any, completions: Any, ids: Any) -> Any:
        # Decoding drops special tokens, which in some tokenizers include the think tags.
        tokenizer = self.processing_class
        hidden = {
            number
            for number, token in tokenizer.added_tokens_decoder.items()
            if token.special and "think>" not in token.content
        }
        texts = tokenizer.batch_decode([[i for i in row if i not in hidden] for row in ids])
        rewards = super()._calculate_rewards(inputs, prompts, texts, ids)
        # TRL's own spread is over the whole batch, and so includes that between questions.
        spread = nanstd(rewards.view(-1, self.num_generations), dim=1).nanmean()
        self._metrics["train"]["group_spread"].append(spread.item())
        return rewards


def _choose_rollouts(wanted: Rollouts | None, model_type: str, vllm_url: str | None) -> Rollouts:
    has_vllm = importlib.util.find_spec("vllm") is not None
    wanted = wanted or ("vllm-server" if vllm_url else None)
    if wanted in ("vllm", "vllm-server") and not has_vllm:
        raise InputError("These rollouts need vLLM. Run: pip install 'trl[vllm]'")
    if wanted:
        return wanted
    if not torch.cuda.is_available():
        return "embedded" if model_type in PLAIN_ARCHITECTURES else "transformers"
    if not has_vllm:
        notice("Sampling with transformers. For speed, run: pip install 'trl[vllm]'")
    return "vllm" if has_vllm else "transformers"


def run_grpo(
    data: PathLike,
    out: Path,
    recipe: Recipe,
    reward: Callable[..., Any],
    choices: Record,
    rollouts: Rollouts | None,
    vllm_url: str | None,
    report_to: Tracker | None,
) -> list[Record]:
    rows = read_rows(data, ("prompt", "answer"))
    session = Session("grpo", recipe, out, rows, **choices)
    model, tokenizer = session.load()
    templater = Templater(tokenizer)
    train, held_out = split_by_question(rows, recipe.held_out, recipe.seed)
    _check_not_held_out(recipe.model, train)
    prompts = [templater.prompt(row["prompt"]) for row in train]
    lengths = [len(templater.tokens(prompt)) for prompt in prompts]
    room = model.config.max_position_embeddings - recipe.max_tokens
    check_lengths(lengths, room, "prompts", "Lower --max-tokens, which leaves them no room.")

    rollouts = _choose_rollouts(rollouts, model.config.model_type, vllm_url)
    common = session.arguments(recipe.batch_size * recipe.generations, report_to)
    plain = model.config.model_type in PLAIN_ARCHITECTURES and session.processes == 1
    if plain and common["use_cpu"] and not common["activation_checkpointing"]:
        together = math.gcd(recipe.generations, _SHARING_A_PROMPT)
        common["per_device_train_batch_size"] = together
        common["gradient_accumulation_steps"] //= together
    arguments = GRPOConfig(
        **common,
        num_generations=recipe.generations,
        max_completion_length=recipe.max_tokens,
        loss_type="grpo",
        temperature=recipe.temperature,
        use_vllm=rollouts.startswith("vllm"),
        vllm_mode="server" if rollouts == "vllm-server" else "colocate",
        vllm_server_base_url=vllm_url or "http://127.0.0.1:8000",
        vllm_max_model_length=max(lengths) + recipe.max_tokens,
        # Summed over thousands of tokens, a sequence's ratio would be all noise.
        vllm_importance_sampling_mode="token_truncate",
    )
    columns = {
        "prompt": prompts,
        "question": [row["prompt"] for row in train],
        "answer": [row["answer"] for row in train],
    }
    trainer = GraphGrpoTrainer(
        model,
        reward,
        arguments,
        train_dataset=Dataset.from_dict(columns),
        processing_class=tokenizer,
        peft_config=session.lora(),
        rollout_func=EmbeddedRollouts(session.base) if rollouts == "embedded" else None,
    )
    return session.train(trainer, held_out)


def _check_not_held_out(model: str, train: list[Record]) -> None:
    earlier = Path(model, HELD_OUT_FILE)
    if earlier.is_file() and earlier.stat().st_size:
        held = {row["prompt"] for row in read_rows(earlier, ("prompt",))}
        if shared := held & {row["prompt"] for row in train}:
            notice(f"{len(shared)} questions that {model} held out are now trained on.")
