"""`score`, `distill` and `train`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from hypograph.cli import options
from hypograph.cli.options import AsJson, OutFolder, role, with_settings
from hypograph.cli.printing import print_json, print_table, print_text
from hypograph.files import to_jsonl
from hypograph.notices import notice

app = Typer()
train = Typer(help="Make a graph-native model.", no_args_is_help=True)
app.add_typer(train, name="train")

Rewards = Annotated[
    Literal["grounded", "paper"],
    Option(help="grounded resists junk; paper is the paper's exactly."),
]
Judge = Annotated[
    Literal["offline", "model", "none"] | None,
    Option(help="Default: model if one is named, else offline (ours, not the paper's)."),
]
Data = Annotated[str, Argument(help="Records from distill, or hf:OWNER/NAME.")]
Preset = Annotated[
    Literal["1.7b", "3b", "8b", "laptop"], Option(help="The settings to start from.")
]
Tracker = Annotated[Literal["tensorboard", "wandb"] | None, Option(help="Also log there.")]
Changes = Annotated[
    list[str] | None,
    Option(
        "--set", metavar="NAME=VALUE", help="Any other field of the recipe, such as lora_rank=32."
    ),
]
Whole = Annotated[int | None, Option(help="Default: the preset's.")]
Real = Annotated[float | None, Option(help="Default: the preset's.")]


@app.command()
@with_settings("model", "base_url", *role("judge"), "concurrency", "timeout")
def score(
    settings: Any,
    file: Annotated[Path, Argument(help="Rows with question, raw_output and perhaps gold.")],
    preset: Rewards = "grounded",
    judge: Judge = None,
    as_json: AsJson = False,
) -> None:
    """Give traces their six rewards."""
    from hypograph.rewards.scoring import WEIGHTS, score_file

    rows = score_file(file, preset=preset, judge=judge, settings=settings)
    if as_json:
        print(to_jsonl(rows), end="")
    else:
        columns = ["id", *WEIGHTS, "total" if any(row["judge"] for row in rows) else "programmatic"]
        print_table(
            [name.removeprefix("graph_") for name in columns],
            [[row[c] for c in columns] for row in rows],
        )
    if failed := [row["judge_failure"] for row in rows if row["judge_failure"]]:
        notice(
            f"The judge failed on {len(failed)} rows, which have no total. The last: {failed[-1]}"
        )
    if any(row["judge"] == "offline" for row in rows):
        notice("Judged offline, by Hypograph's own measure and not the paper's.")
    elif judge != "none" and not any(row["judge"] for row in rows):
        notice("No row has a gold answer, so correctness, utility and the total are not computed.")


@app.command()
@with_settings(*options.MODEL, *options.SAMPLING, "concurrency", *role("teacher"), *role("cheap"))
def distill(
    settings: Any,
    sources: Annotated[
        list[str],
        Argument(help="Documents, folders, JSONL of passages or traces, or hf:OWNER/NAME."),
    ],
    out: Annotated[Path, Option(help="The JSONL file to write.")],
    limit: Annotated[int | None, Option(min=1, help="Read at most this many rows.")] = None,
    budget: Annotated[
        int | None, Option(min=1, help="Condense traces to this many tokens.")
    ] = None,
    tokenizer: Annotated[
        str | None, Option(help="The model whose tokens count. Default: SmolLM2.")
    ] = None,
    per_question: Annotated[int, Option(min=1, help="Traces to keep for one question.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Make training records from documents or traces. The same command resumes."""
    from hypograph.training import distill as distilling

    report = distilling.distill(
        sources,
        out,
        limit=limit,
        budget=budget,
        tokenizer=tokenizer,
        per_question=per_question,
        settings=settings,
    )
    if as_json:
        return print_json(vars(report))
    print_text(f"Wrote {report.written:,} records to {out}.")
    for reason, count in report.dropped.most_common():
        print_text(f"Dropped {count:,}: {reason}")
    if report.last_error:
        notice(f"The last failed call: {report.last_error}")


@train.command()
def orpo(
    data: Data,
    out: OutFolder,
    model: Annotated[
        str | None, Option(help="The model to start from. Default: the preset's.")
    ] = None,
    preset: Preset = "1.7b",
    learning_rate: Real = None,
    epochs: Real = None,
    steps: Whole = None,
    batch_size: Whole = None,
    max_tokens: Whole = None,
    changes: Changes = None,
    report_to: Tracker = None,
    as_json: AsJson = False,
) -> None:
    """Teach the format by preference. The same command resumes."""
    from hypograph.training.stages import train_orpo

    given = _changes(
        changes,
        model=model,
        learning_rate=learning_rate,
        epochs=epochs,
        steps=steps,
        batch_size=batch_size,
        max_tokens=max_tokens,
    )
    _trained(train_orpo(data, out, preset=preset, report_to=report_to, **given), out, as_json)


@train.command()
@with_settings(*role("judge"), "base_url", "concurrency")
def grpo(
    settings: Any,
    data: Data,
    out: OutFolder,
    model: Annotated[str, Option(help="The ORPO result, or any model that knows the format.")],
    preset: Preset = "1.7b",
    rewards: Rewards = "grounded",
    judge: Judge = None,
    rollouts: Annotated[
        Literal["embedded", "vllm", "vllm-server", "transformers"] | None,
        Option(help="Default: embedded on a CPU, vllm on a GPU."),
    ] = None,
    vllm_url: Annotated[str | None, Option(help="A server started with: trl vllm-serve")] = None,
    learning_rate: Real = None,
    steps: Whole = None,
    batch_size: Whole = None,
    max_tokens: Whole = None,
    changes: Changes = None,
    report_to: Tracker = None,
    as_json: AsJson = False,
) -> None:
    """Raise the graph rewards. The same command resumes."""
    from hypograph.training.stages import train_grpo

    log = train_grpo(
        data,
        out,
        model=model,
        preset=preset,
        rewards=rewards,
        judge=judge,
        rollouts=rollouts,
        vllm_url=vllm_url,
        report_to=report_to,
        settings=settings,
        **_changes(
            changes,
            learning_rate=learning_rate,
            steps=steps,
            batch_size=batch_size,
            max_tokens=max_tokens,
        ),
    )
    _trained(log, out, as_json)


def _changes(assignments: list[str] | None, **flags: Any) -> dict[str, Any]:
    pairs = (assignment.partition("=") for assignment in assignments or ())
    given = {name: value for name, value in flags.items() if value is not None}
    return {name.strip().replace("-", "_"): value for name, _, value in pairs} | given


def _trained(log: list[dict[str, Any]], out: Path, as_json: bool) -> None:
    if log:
        print_json(log) if as_json else print_text(f"Saved {out}. Next: hypograph train plot {out}")


@train.command()
@with_settings(*role("judge"), "temperature", "max_tokens", "seed", "concurrency", "quantization")
def evaluate(
    settings: Any,
    model: Annotated[str, Argument(help="A training folder, or any native model.")],
    against: Annotated[
        str | None, Option(help="A model to compare with, question by question.")
    ] = None,
    data: Annotated[str | None, Option(help="Default: the model's held-out rows.")] = None,
    samples: Annotated[int, Option(min=1, help="Traces for each question.")] = 4,
    rewards: Rewards = "grounded",
    judge: Judge = None,
    as_json: AsJson = False,
) -> None:
    """Measure the parse rate and the reward on held-out questions."""
    from hypograph.stats import interval_text
    from hypograph.training.held_out import evaluate_model

    result = evaluate_model(
        model,
        against=against,
        data=data,
        samples=samples,
        rewards=rewards,
        judge=judge,
        settings=settings,
    )
    if as_json:
        return print_json(result)
    print_table(
        ("Model", "Parse strictly", "Failures", "Reward [95% interval]"),
        [
            (
                m["name"],
                f"{m['parsed']} of {m['traces']}",
                m["failures"],
                interval_text(m["reward"]),
            )
            for m in result["models"]
        ],
    )
    if result["gain"]:
        print_text(
            f"Paired gain over {result['gain']['n']} questions: {interval_text(result['gain'])}"
        )


@train.command()
def plot(
    runs: Annotated[list[Path], Argument(help="Training folders.")],
    out: Annotated[Path | None, Option(help="Default: the first folder.")] = None,
) -> None:
    """Draw the training curves."""
    from hypograph.training.curves import plot_training

    for path in plot_training(runs, out):
        print_text(f"Wrote {path}, and the same as SVG.")


@train.command()
def export(
    model: Annotated[str, Argument(help="A training folder or an adapter.")],
    out: OutFolder,
    quantization: Annotated[
        Literal["q8", "q4", "f32", "none"], Option(help="Of the GGUF file; none writes none.")
    ] = "q8",
) -> None:
    """Write merged safetensors and GGUF."""
    from hypograph.training.stages import export_model

    export_model(model, out, quantization=None if quantization == "none" else quantization)
    print_text(f"Wrote {out}. Try: hypograph ask --model {out} QUESTION")
