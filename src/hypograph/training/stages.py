"""`train orpo`, `train grpo` and `train export`. Torch is imported only once one of them runs."""

from pathlib import Path
from typing import Any, Literal

from hypograph.errors import InputError, require_extra
from hypograph.files import PathLike, Record
from hypograph.models import hub
from hypograph.rewards.scoring import JudgeKind, RewardPreset
from hypograph.rewards.trl import trl_reward
from hypograph.settings import Settings
from hypograph.training.recipes import Rollouts, Tracker, TrainingPreset, recipe_for

_NEEDED = ("torch", "trl", "peft")


def train_orpo(
    data: PathLike,
    out: PathLike,
    *,
    preset: TrainingPreset = "1.7b",
    report_to: Tracker | None = None,
    **changes: Any,
) -> list[Record]:
    """Leave a LoRA adapter in `out`, and return the log. `changes` are fields of `Recipe`."""
    recipe = recipe_for("orpo", preset, **changes)
    require_extra("train", *_NEEDED)
    from hypograph.training.orpo import run_orpo

    return run_orpo(data, Path(out), recipe, report_to)


def train_grpo(
    data: PathLike,
    out: PathLike,
    *,
    model: PathLike,
    preset: TrainingPreset = "1.7b",
    rewards: RewardPreset = "grounded",
    judge: JudgeKind | None = None,
    rollouts: Rollouts | None = None,
    vllm_url: str | None = None,
    report_to: Tracker | None = None,
    settings: Settings | None = None,
    **changes: Any,
) -> list[Record]:
    """Leave a LoRA adapter on `model` in `out`, and return the log."""
    recipe = recipe_for("grpo", preset, model=str(model), **changes)
    if Path(model).resolve() == Path(out).resolve():
        raise InputError(f"{out} is the model to start from. Choose another --out.")
    require_extra("train", *_NEEDED)
    from hypograph.training.grpo import run_grpo

    reward = trl_reward(rewards, judge, settings or Settings.load())
    return run_grpo(
        data, Path(out), recipe, reward, {"rewards": rewards}, rollouts, vllm_url, report_to
    )


def export_model(
    model: PathLike, out: PathLike, *, quantization: Literal["q8", "q4", "f32"] | None = "q8"
) -> Path:
    """Write merged safetensors to the new folder `out`, with a GGUF file unless that is None."""
    require_extra("train", *_NEEDED)
    from hypograph.models.convert import convert
    from hypograph.training.session import save_merged

    out = Path(out)
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} is not an empty folder. Choose another --out.")
    save_merged(str(model), out)
    if (marker := Path(model, hub.NATIVE_MARKER)).is_file():
        (out / hub.NATIVE_MARKER).write_bytes(marker.read_bytes())
    if quantization:
        convert(out, out / f"model-{quantization}.gguf", quantization)
    return out
