"""The total reward in the shape that TRL's `GRPOTrainer` calls."""

from collections.abc import Callable, Sequence
from typing import Any

from hypograph.rewards.scoring import WEIGHTS, JudgeKind, RewardPreset, Sample, score
from hypograph.settings import Settings


def _text(turns: str | Sequence[dict[str, Any]]) -> str:
    if isinstance(turns, str):
        return turns
    # A tokenizer with a response template moves the trace out of `content`.
    thinking, content = turns[-1].get("reasoning_content"), turns[-1].get("content") or ""
    return f"<think>\n{thinking}\n</think>\n{content}" if thinking else content


def trl_reward(
    preset: RewardPreset = "grounded",
    judge: JudgeKind | None = None,
    settings: Settings | None = None,
) -> Callable[..., list[float | None]]:
    """Pass the result as the only reward function; the data set needs an `answer` column.

    A completion whose judgement failed gets None, which TRL leaves out of the group's advantages.
    As one of several reward functions, None would count as zero.
    """

    def graph_reward(
        prompts: Sequence[Any],
        completions: Sequence[Any],
        answer: Sequence[str],
        question: Sequence[str] | None = None,
        log_metric: Callable[[str, float], None] = lambda name, value: None,
        **_: Any,
    ) -> list[float | None]:
        rows = zip(question or prompts, completions, answer, strict=True)
        samples = [Sample(_text(asked), _text(written), gold) for asked, written, gold in rows]
        scores = score(samples, preset=preset, judge=judge, settings=settings)
        for result in scores:
            log_metric("judge_failures", float(result.judge_failure is not None))
            for part in (*WEIGHTS, "grounding"):
                if (value := getattr(result, part)) is not None:
                    log_metric(f"parts/{part}", value)
        return [result.programmatic if judge == "none" else result.total for result in scores]

    return graph_reward
