"""`train plot`: every diagnostic of one or more training runs."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hypograph.errors import InputError
from hypograph.figures import colour, panels
from hypograph.files import PathLike
from hypograph.records import read_records
from hypograph.rewards.scoring import WEIGHTS
from hypograph.training.recipes import LOG_FILE

_ORPO = {
    "loss": "Loss",
    "nll_loss": "Negative log-likelihood",
    "rewards/accuracies": "Preference accuracy",
    "rewards/margins": "Margin",
}
_GRPO = {
    "reward": "Total reward",
    **{f"parts/{part}": part.replace("_", " ").capitalize() for part in (*WEIGHTS, "grounding")},
    "completions/mean_length": "Completion tokens",
    "completions/clipped_ratio": "Truncated share",
    "group_spread": "Reward spread within groups",
    "frac_reward_zero_std": "Groups with no spread",
    "entropy": "Entropy",
    "kl": "KL from the start",
    "judge_failures": "Judge failures (share)",
    "sampling/sampling_logp_difference/mean": "Sampler–policy gap (nats)",
}


def plot_training(runs: Sequence[PathLike], out: PathLike | None = None) -> list[Path]:
    """One figure for each stage among the runs, in `out` or the first run's folder."""
    for run in runs:
        if not Path(run, LOG_FILE).is_file():
            raise InputError(f"{run} has no {LOG_FILE}. Name the --out folder of a training run.")
    logs = {str(run): read_records(Path(run, LOG_FILE)) for run in runs}
    written = []
    for stage, titles, sign in (("orpo", _ORPO, "nll_loss"), ("grpo", _GRPO, "entropy")):
        chosen = {run: log for run, log in logs.items() if sign in log[0]}
        shown = [key for key in titles if any(key in row for log in chosen.values() for row in log)]
        if not shown:
            continue
        path = Path(out or runs[0], f"{stage}-curves")
        with panels(path, len(shown), columns=4, width=3, height=2.2) as axes:
            for axis, key in zip(axes, shown, strict=True):
                for number, (run, log) in enumerate(chosen.items()):
                    points = np.array([(row["step"], row[key]) for row in log if key in row])
                    if len(points):
                        axis.plot(*points.T, color=colour(number), alpha=0.25, linewidth=0.8)
                        axis.plot(
                            points[:, 0],
                            _smooth(points[:, 1]),
                            color=colour(number),
                            label=Path(run).name,
                        )
                    for row in (row for row in log if f"eval_{key}" in row):
                        axis.plot(
                            row["step"],
                            row[f"eval_{key}"],
                            "D",
                            color=colour(number + 1),
                            label="held out",
                        )
                axis.set(title=titles[key], xlabel="Step")
            axes[0].legend()
        written.append(path.with_suffix(".png"))
    return written


def _smooth(values: np.ndarray) -> np.ndarray:
    window = np.ones(max(1, len(values) // 6))
    return np.convolve(values, window, "same") / np.convolve(np.ones(len(values)), window, "same")
