"""`benchmark`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from hypograph.cli import options
from hypograph.cli.options import AsJson, role, with_settings
from hypograph.cli.printing import print_json, print_table, print_text
from hypograph.notices import notice

app = Typer()
benchmark = Typer(
    help="Make questions, answer and judge them, and compare models.", no_args_is_help=True
)
app.add_typer(benchmark, name="benchmark")

OutFile = Annotated[Path, Option(help="The JSONL file to write.")]


@benchmark.command()
@with_settings(*options.MODEL, "concurrency", *role("teacher"))
def build(
    settings: Any,
    papers: Annotated[Path, Argument(help="A PDF or Markdown file, or a folder of them.")],
    out: OutFile,
    balanced: Annotated[
        bool, Option("--balanced", help="Use the five categories equally.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write one question from each paper. The same command resumes."""
    from hypograph.evaluation.questions import build_benchmark

    report = build_benchmark(papers, out, balanced=balanced, settings=settings)
    if as_json:
        return print_json(vars(report))
    print_text(f"Wrote {report.written:,} questions to {out}.")
    for name, reason in report.skipped.items():
        print_text(f"Skipped {name}: {reason}")


@benchmark.command()
@with_settings(*options.MODEL, *options.SAMPLING, "concurrency", *role("judge"))
def run(
    settings: Any,
    questions: Annotated[Path, Argument(help="JSONL, CSV or one a line; or results to judge.")],
    out: OutFile,
    thinking: Annotated[
        bool | None, Option(help="Switch the model's own thinking, in native mode.")
    ] = None,
    judge: Annotated[bool, Option(help="Judge the answers.")] = True,
    preset: Annotated[
        Literal["fair", "paper"], Option(help="The rubric. The paper's favours graphs.")
    ] = "fair",
    limit: Annotated[int | None, Option(min=1, help="Only the first questions.")] = None,
    as_json: AsJson = False,
) -> None:
    """Answer questions and judge the answers. The same command resumes."""
    from hypograph.evaluation.answers import run_benchmark

    rows = run_benchmark(
        questions,
        out,
        thinking=thinking,
        judge=judge,
        preset=preset,
        limit=limit,
        settings=settings,
    )
    for key, what in (("error", "answers"), ("judge_error", "judgements")):
        if failures := [row[key] for row in rows if row.get(key)]:
            notice(f"{len(failures)} of {len(rows)} {what} failed. The last: {failures[-1]}")
    print_json(rows) if as_json else print_text(
        f"Wrote {out}. Next: hypograph benchmark report {out}"
    )


@benchmark.command()
def report(
    files: Annotated[
        list[Path], Argument(help="One result file a model. The last is the baseline.")
    ],
    out: Annotated[Path | None, Option(help="A folder for JSON, CSV and the figure.")] = None,
    figures: options.Figures = True,
    as_json: AsJson = False,
) -> None:
    """Compare models by metric and category, with paired gains."""
    from hypograph.evaluation.comparison import compare_models
    from hypograph.stats import interval_text

    comparison = compare_models(files, out, figures=figures)
    models = comparison["models"]
    if len({judge for model in models for judge in model["judged_by"]}) > 1:
        notice("These files had different judges or rubrics, so their scores are not comparable.")
    if as_json:
        return print_json(comparison)
    print_table(
        (
            "Model",
            "Quality",
            "Depth",
            "Traceability",
            "Overall [95%]",
            "Judge failures",
            "Answer failures",
            "With failures as 0",
        ),
        [
            (
                m["name"],
                *(v["mean"] for v in list(m["metrics"].values())[:3]),
                interval_text(m["metrics"]["overall"]),
                m["judge_failures"],
                m["answer_failures"],
                m["overall_with_failures_as_zero"],
            )
            for m in models
        ],
    )
    print()
    plain = ("parse_rate", "undeclared_ends", "traced_sentences", "traced_to_another_graph")
    print_table(
        ["Model", *(key.replace("_", " ").capitalize() for key in plain)],
        [(m["name"], *(m[key] for key in plain)) for m in models],
    )
    if kinds := sorted({kind for model in models for kind in model["categories"]}):
        print()
        cells = [
            (kind.replace("_", " "), *(m["categories"].get(kind, {}).get("mean") for m in models))
            for kind in kinds
        ]
        print_table(["Category", *(model["name"] for model in models)], cells)
    if gains := comparison["gains"]:
        print()
        print_table(
            ("Model", "Metric", f"Gain over {models[-1]['name']} [95%]", "Relative", "Pairs"),
            [
                (
                    g["model"],
                    g["metric"].replace("_", " "),
                    interval_text(g),
                    g["relative"] and f"{g['relative']:+.0%}",
                    g["n"],
                )
                for g in gains
            ],
        )
