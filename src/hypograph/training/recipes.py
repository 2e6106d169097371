"""Training settings. The defaults are the paper's, and a preset holds only what it changes."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hypograph.errors import InputError
from hypograph.settings import validated

Stage = Literal["orpo", "grpo"]
TrainingPreset = Literal["1.7b", "3b", "8b", "laptop"]
Rollouts = Literal["embedded", "vllm", "vllm-server", "transformers"]
Tracker = Literal["tensorboard", "wandb"]
LOG_FILE = "log.jsonl"
HELD_OUT_FILE = "held_out.jsonl"


class Recipe(BaseModel):
    """`batch_size` counts pairs (ORPO) or questions (GRPO) in one step, over all processes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: str = "Qwen/Qwen3-1.7B"
    learning_rate: float = Field(5e-5, gt=0)
    epochs: float = Field(1, gt=0)
    steps: int | None = Field(None, gt=0)
    batch_size: int = Field(4, gt=0)
    held_out: float = Field(0.05, ge=0, lt=1)
    seed: int = Field(42, ge=0)
    lora_rank: int = Field(16, gt=0)
    lora_alpha: int = Field(32, gt=0)
    lora_dropout: float = Field(0.05, ge=0, lt=1)
    # ORPO's weight on the odds ratio, or GRPO's on the KL penalty. The paper gives neither.
    beta: float = Field(0.1, ge=0)
    max_tokens: int = Field(8000, gt=0)
    generations: int = Field(8, ge=2)
    temperature: float = Field(1.0, gt=0)
    save_every: int = Field(50, gt=0)


_STAGES: dict[Stage, dict[str, Any]] = {
    "orpo": {},
    "grpo": {"learning_rate": 5e-6, "beta": 0.04, "batch_size": 1, "save_every": 10},
}
_PRESETS: dict[str, dict[str, Any]] = {
    "1.7b": {},
    "3b": {"model": "meta-llama/Llama-3.2-3B-Instruct"},
    "8b": {"model": "Qwen/Qwen3-8B"},
    "laptop": {
        "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
        "batch_size": 1,
        "held_out": 0.2,
        "max_tokens": 640,
        "lora_dropout": 0.0,
        "orpo": {"learning_rate": 1.5e-3, "epochs": 2},
        "grpo": {"learning_rate": 2e-4, "steps": 20, "temperature": 0.7, "beta": 0},
    },
}


def recipe_for(stage: Stage, preset: str = "1.7b", **changes: Any) -> Recipe:
    """Changes that are None count as not given."""
    if preset not in _PRESETS:
        raise InputError(f"Unknown preset {preset}. Choose {', '.join(_PRESETS)}.")
    shared = {name: value for name, value in _PRESETS[preset].items() if name not in _STAGES}
    given = {name: value for name, value in changes.items() if value is not None}
    return validated(Recipe, _STAGES[stage] | shared | _PRESETS[preset].get(stage, {}) | given)
