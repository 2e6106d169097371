"""ORPO on TRL, with TRL's loss. Nothing is cut, and a pair shares one pass over its prompt."""

import os
from pathlib import Path
from typing import Any

import datasets
import torch

from hypograph.files import PathLike, Record
from hypograph.models.hub import PLAIN_ARCHITECTURES
from hypograph.training.data import Templater, check_lengths, read_rows, split_by_question
from hypograph.training.recipes import Recipe, Tracker
from hypograph.training.session import Session

os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
from trl.experimental.orpo import ORPOConfig, ORPOTrainer


class PackedOrpoTrainer(ORPOTrainer):  # type: ignore[misc]
    """Rows hold the exact text of the prompt and of each reply. A batch is one pair."""

    def tokenize_row(self, feature: Record, model: Any = None) -> Record:
        templater = Templater(self.processing_class)
        prompt = templater.tokens(feature["prompt"])
        row = {"prompt_input_ids": prompt, "prompt_attention_mask": [1] * len(prompt)}
        for side in ("chosen", "rejected"):
            reply = templater.tokens(feature[side])
            row[f"{side}_input_ids"] = prompt + reply
            row[f"{side}_attention_mask"] = [1] * (len(prompt) + len(reply))
            row[f"{side}_labels"] = [-100] * len(prompt) + reply
        return row

    def concatenated_forward(self, model: Any, batch: Record) -> tuple[Any, ...]:
        """TRL pads the short rejected reply to the chosen trace's length; this appends it."""
        if self.model.config.model_type not in PLAIN_ARCHITECTURES:
            return tuple(super().concatenated_forward(model, batch))
        device = self.accelerator.device
        start = batch["prompt_input_ids"].shape[1]
        chosen = batch["chosen_input_ids"][0].to(device)
        rejected = batch["rejected_input_ids"][0, start:].to(device)
        ids, end = torch.cat([chosen, rejected]), len(chosen)
        positions = torch.cat([torch.arange(end), start + torch.arange(len(rejected))]).to(device)
        sees = torch.ones(len(ids), len(ids), dtype=torch.bool, device=device).tril()
        sees[end:, start:end] = False
        # Each token is predicted from the one before it, but the rejected reply's first from the
        # prompt.
        predictor = torch.arange(len(ids) - 1, device=device)
        predictor[end - 1] = start - 1
        logits = model(
            ids[None],
            attention_mask=sees[None, None],
            position_ids=positions[None],
            use_cache=False,
            logits_to_keep=predictor,
        ).logits.squeeze(0)
        log_probs = -torch.nn.functional.cross_entropy(logits, ids[1:], reduction="none")
        means = log_probs[start - 1 : end - 1].mean()[None], log_probs[end - 1 :].mean()[None]
        return *means, logits[: end - 1], logits[end - 1 :], -log_probs[: end - 1].mean()


def run_orpo(data: PathLike, out: Path, recipe: Recipe, report_to: Tracker | None) -> list[Record]:
    rows = read_rows(data, ("prompt", "chosen", "rejected"))
    session = Session("orpo", recipe, out, rows)
    model, tokenizer = session.load()
    templater = Templater(tokenizer)

    def rendered(row: Record) -> Record:
        replies = {side: templater.reply(row[side]) for side in ("chosen", "rejected")}
        return {"prompt": templater.prompt(row["prompt"]), **replies}

    counts = [{k: len(templater.tokens(text)) for k, text in rendered(row).items()} for row in rows]
    replies = [max(count["chosen"], count["rejected"]) for count in counts]
    remedy = "Condense them with distill --budget"
    check_lengths(replies, recipe.max_tokens, "replies", f"{remedy}, or raise --max-tokens.")
    wholes = [count["prompt"] + reply for count, reply in zip(counts, replies, strict=True)]
    check_lengths(wholes, model.config.max_position_embeddings, "rows", f"{remedy}.")

    train, held_out = split_by_question(rows, recipe.held_out, recipe.seed)
    arguments = ORPOConfig(
        **session.arguments(recipe.batch_size, report_to),
        per_device_eval_batch_size=1,
        max_length=max(wholes),
        disable_dropout=False,
        remove_unused_columns=False,
    )
    datasets.disable_progress_bars()
    trainer = PackedOrpoTrainer(
        model,
        arguments,
        train_dataset=datasets.Dataset.from_list([rendered(row) for row in train]),
        eval_dataset=datasets.Dataset.from_list([rendered(row) for row in held_out])
        if held_out
        else None,
        processing_class=tokenizer,
        peft_config=session.lora(),
    )
    return session.train(trainer, held_out)
