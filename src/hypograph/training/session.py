"""What both stages share: loading, LoRA, trainer arguments, resuming and saving."""

import hashlib
import json
import math
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from accelerate import PartialState
from peft import LoraConfig

from hypograph.errors import InputError
from hypograph.files import Record, to_json, to_jsonl, write_text
from hypograph.models import hub
from hypograph.models.causal_lm import has_fast_bfloat16, load_model
from hypograph.notices import notice
from hypograph.training.recipes import HELD_OUT_FILE, LOG_FILE, Recipe, Stage, Tracker

_MERGED_BASE = "merged-base"
_PROJECTIONS = [f"{name}_proj" for name in ("q", "k", "v", "o", "gate", "up", "down")]
# These may change when a run resumes.
_FREE = ("steps", "epochs", "save_every")


def save_merged(name: str, out: Path) -> None:
    """Write a model, with any adapter merged in, as a folder that appears whole or not at all."""
    model, tokenizer = load_model(name, torch.float32)
    # Sixteen bits round off much of a small update, so a model keeps 32 while that is cheap.
    model = model if model.num_parameters() < 1e9 else model.to(torch.bfloat16)
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent, prefix=".") as scratch:
        for part in (model, tokenizer):
            part.save_pretrained(Path(scratch, "model"))
        Path(scratch, "model").replace(out)


class Session:
    """One stage of training in one folder. The same call resumes from its last checkpoint."""

    def __init__(
        self, stage: Stage, recipe: Recipe, out: Path, rows: list[Record], **choices: Any
    ) -> None:
        self.stage, self.recipe, self.out = stage, recipe, out
        self.is_main = os.environ.get("RANK", "0") == "0"
        self.processes = int(os.environ.get("WORLD_SIZE", 1))
        self.dtype = torch.bfloat16 if has_fast_bfloat16() else torch.float32
        data = hashlib.sha256(json.dumps(rows).encode()).hexdigest()[:16]
        self.description = {"stage": stage, "data": data, **recipe.model_dump(), **choices}
        marker = out / hub.NATIVE_MARKER
        earlier = hub.read_config(marker) if marker.is_file() and self._checkpoint() else {}
        for name, value in earlier.items():
            if name not in _FREE and self.description.get(name) != value:
                raise InputError(
                    f"{out} holds a run with another {name} ({value}). Resume it with the same "
                    "settings, or choose another --out."
                )

    def _checkpoint(self) -> str | None:
        # The trainer's state is written last, so a checkpoint without it was cut short.
        whole = [state.parent for state in self.out.glob("checkpoint-*/trainer_state.json")]
        return str(max(whole, key=lambda path: int(path.name.split("-")[1]))) if whole else None

    def load(self) -> tuple[Any, Any]:
        """The model to put a new adapter on. An adapter is first merged into this run's folder."""
        name = hub.full_name(self.recipe.model)
        self.base = hub.whole_model(name)
        self._base_name = str(self.base.resolve()) if Path(name).expanduser().is_dir() else name
        if hub.adapter_base(self.base):
            self.base, self._base_name = self.out / _MERGED_BASE, _MERGED_BASE
            with PartialState(cpu=not torch.cuda.is_available()).main_process_first():
                if self.is_main and not self._checkpoint():
                    shutil.rmtree(self.base, ignore_errors=True)
                    save_merged(name, self.base)
        transformers.set_seed(self.recipe.seed)
        return load_model(str(self.base), self.dtype)

    def lora(self) -> LoraConfig:
        return LoraConfig(
            r=self.recipe.lora_rank,
            lora_alpha=self.recipe.lora_alpha,
            lora_dropout=self.recipe.lora_dropout,
            target_modules=_PROJECTIONS,
            task_type="CAUSAL_LM",
        )

    def arguments(self, sequences_a_step: int, report_to: Tracker | None) -> dict[str, Any]:
        recipe, on_gpu = self.recipe, torch.cuda.is_available()
        if report_to == "wandb" and not transformers.is_wandb_available():
            raise InputError("Logging to W&B needs its client. Run: pip install wandb")
        if sequences_a_step > self.processes and sequences_a_step % self.processes:
            raise InputError(
                f"A step's {sequences_a_step} sequences do not divide among {self.processes} "
                "processes. Change --batch-size."
            )
        return {
            "output_dir": str(self.out),
            "learning_rate": recipe.learning_rate,
            "num_train_epochs": recipe.epochs,
            "max_steps": recipe.steps or -1,
            "per_device_train_batch_size": 1,
            "gradient_accumulation_steps": max(1, sequences_a_step // self.processes),
            "seed": recipe.seed,
            "beta": recipe.beta,
            "bf16": self.dtype == torch.bfloat16,
            "use_cpu": not on_gpu,
            # Recomputing saves memory, which only long sequences need.
            "activation_checkpointing": recipe.max_tokens > 2048,
            "ddp_find_unused_parameters": False,
            "dataloader_pin_memory": on_gpu,
            "logging_steps": 1,
            "save_steps": recipe.save_every,
            "save_total_limit": 2,
            "report_to": report_to or "none",
            "disable_tqdm": True,
        }

    def train(self, trainer: Any, held_out: list[Record]) -> list[Record]:
        """Train, and leave the adapter, its log and the held-out rows in the folder."""
        config = trainer.model.peft_config["default"]
        merged_here = self._base_name == _MERGED_BASE
        config.base_model_name_or_path = (
            str(self.base.resolve()) if merged_here else self._base_name
        )
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.add_callback(_Log(self.out))
        if self.is_main:
            write_text(self.out / hub.NATIVE_MARKER, to_json(self.description, indent=2))
            write_text(self.out / HELD_OUT_FILE, to_jsonl(held_out))
            if self._checkpoint():
                notice(f"Resuming from {self._checkpoint()}.")
        trainer.train(resume_from_checkpoint=self._checkpoint())
        if trainer.eval_dataset is not None:
            trainer.evaluate()
        if trainer.is_fsdp_enabled:
            trainer.accelerator.state.fsdp_plugin.set_state_dict_type("FULL_STATE_DICT")
        trainer.save_model(str(self.out))
        if self.is_main:
            config.base_model_name_or_path, config.inference_mode = self._base_name, True
            config.save_pretrained(str(self.out))
        return _finite(trainer.state.log_history) if self.is_main else []


def _finite(log: list[Record]) -> list[Record]:
    """JSON has no NaN, which is what a mean over no judged completion is."""
    return [{k: v for k, v in row.items() if v is not None and math.isfinite(v)} for row in log]


class _Log(transformers.TrainerCallback):  # type: ignore[misc]
    def __init__(self, out: Path) -> None:
        self._out = out

    def on_log(self, args: Any, state: Any, control: Any, logs: Record, **_: Any) -> None:
        if not state.is_world_process_zero:
            return
        write_text(self._out / LOG_FILE, to_jsonl(_finite(state.log_history)))
        shown = [
            f"{name} {logs[name]:.3f}"
            for name in ("loss", "reward", "eval_loss")
            if logs.get(name) is not None
        ]
        if shown and (
            state.global_step % max(1, state.max_steps // 40) == 0 or "eval_loss" in logs
        ):
            notice(f"Step {state.global_step} of {state.max_steps}: {', '.join(shown)}")
