"""`analyze`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from hypograph.cli import options
from hypograph.cli.options import AsJson, with_settings
from hypograph.cli.printing import print_json, print_table, print_text
from hypograph.notices import notice

app = Typer()
analyze = Typer(help="The paper's analyses, as numbers and figures.", no_args_is_help=True)
app.add_typer(analyze, name="analyze")

Out = Annotated[Path, Option(help="The folder for JSON, CSV and figures.")]
Traces = Annotated[Path, Argument(help="Rows with question and raw_output.")]
DEFAULT_OUT = Path("analysis")


@analyze.command()
def run(
    runs: Annotated[list[Path], Argument(help="One run, or several to overlay.")],
    out: Annotated[
        Path | None, Option(help="Default: analysis, in the first run's folder.")
    ] = None,
    preset: Annotated[
        Literal["fast", "paper"], Option(help="Communities: Louvain, or greedy modularity.")
    ] = "fast",
    seed: Annotated[int, Option(min=0, help="Seeds the null models.")] = 0,
    figures: options.Figures = True,
    as_json: AsJson = False,
) -> None:
    """Scaling, growth, null models and a map of the concepts."""
    from hypograph.analysis.run_report import analyze_run

    out = out or runs[0] / DEFAULT_OUT
    results = analyze_run(runs, out, preset=preset, seed=seed, figures=figures)
    notice(f"Wrote {out}.")
    if as_json:
        return print_json(results)
    rows: list[tuple[Any, ...]] = []
    for result in results:
        last = result["scaling"][-1]
        rows.append(
            (
                result["name"],
                "surprising recombinations",
                last["recombinations"],
                last["rewired_mean"],
                None,
                None,
            )
        )
        for name, title in (
            ("modularity", f"modularity ({result['community_method']})"),
            ("homophily", "mean edge cosine"),
        ):
            rows.append(
                (
                    result["name"],
                    title,
                    *(result[name][key] for key in ("observed", "null_mean", "z", "p")),
                )
            )
    print_table(("Run", "Measure", "Observed", "By chance", "z", "p"), rows)


@analyze.command()
@with_settings("embedder", "seed")
def traces(
    settings: Any,
    files: Annotated[
        list[Path], Argument(help="One file a model; the first is compared with the rest.")
    ],
    out: Out = DEFAULT_OUT,
    figures: options.Figures = True,
    as_json: AsJson = False,
) -> None:
    """Diversity, trajectories and backtracking, beside their controls."""
    from hypograph.analysis.traces import analyze_traces
    from hypograph.stats import interval_text

    result = analyze_traces(files, out, figures=figures, settings=settings)
    notice(f"Wrote {out}. Embedded {result['embedded']:,} new sentences with {result['embedder']}.")
    if as_json:
        return print_json(result)
    print_table(
        (
            "Model",
            "Within",
            "Diversity",
            "Shuffled",
            "Size-matched",
            "Sentences a group",
            "Skipped",
        ),
        [
            (
                r["model"],
                r["scope"],
                interval_text(r["diversity"]),
                r["shuffled"]["mean"],
                r["size_matched"]["mean"],
                f"{r['sentences_a_group']:.1f}",
                r["skipped"],
            )
            for r in result["diversity"]
        ],
    )
    print()
    keys = ("model", "against", "measure", "share", "chance", "answers")
    print_table(
        [key.capitalize() for key in keys],
        [[r[key] for key in keys] for r in result["backtracking"]],
    )


@analyze.command()
def hidden(
    file: Traces,
    model: Annotated[str, Option(help="A transformers causal model or an adapter.")],
    out: Out = DEFAULT_OUT,
    limit: Annotated[int, Option(min=3, help="Questions to read.")] = 100,
    patch: Annotated[int, Option(min=0, help="Questions to patch, at about 25 passes each.")] = 10,
    as_json: AsJson = False,
) -> None:
    """Layer-wise divergence, probes, the logit lens and activation patching."""
    from hypograph.analysis.hidden import analyze_hidden
    from hypograph.stats import interval_text

    result = analyze_hidden(file, model, out, limit=limit, patch=patch)
    skipped = "".join(f" Skipped {count}: {reason}." for reason, count in result["skipped"].items())
    notice(f"Wrote {out}, from {result['traces']} traces.{skipped}")
    if as_json:
        return print_json(result)
    divergence = {
        (row["span"].partition(":")[0], row["layer"]): row["mean"] for row in result["divergence"]
    }
    rows = [
        (
            real["layer"],
            divergence["thinking", real["layer"]],
            divergence["control", real["layer"]],
            real["auroc"],
            shuffled["auroc"],
        )
        for real, shuffled in zip(result["probes"][::2], result["probes"][1::2], strict=True)
    ]
    print_table(
        ("Layer", "Divergence", "Control: halves", "Probe AUROC", "Control: shuffled"),
        rows[:: max(1, len(rows) // 6)],
    )
    if patching := result["patching"]:
        print()
        print_table(
            ("Patched", "Layer", "Recovery"),
            [(r["patched"], r["layer"], interval_text(r)) for r in patching["recovery"]],
        )
        print_text(
            "\nA run's own states change its logits by "
            f"{patching['own_patch_changes_logits_by']:g}; "
            "patching everything misses the clean logits by "
            f"{patching['full_patch_misses_clean_logits_by']:g}."
        )


@analyze.command()
@with_settings(*options.MODEL, "temperature", "max_tokens", "seed", "concurrency", "embedder")
def ablation(
    settings: Any,
    file: Traces,
    out: Out = DEFAULT_OUT,
    limit: Annotated[int, Option(min=2, help="Questions to use, at eight answers each.")] = 40,
    as_json: AsJson = False,
) -> None:
    """Does the graph matter? Damage it, answer again, and compare."""
    from hypograph.evaluation.ablation import ablate
    from hypograph.stats import interval_text

    result = ablate(file, out, limit=limit, settings=settings)
    if as_json:
        return print_json(result)
    print_table(
        ("Condition", "Cosine", "Word F1", "Mechanism F1", "Change beyond resampling", "Failures"),
        [
            (
                r["condition"],
                *(r[key]["mean"] for key in ("cosine", "word_f1", "mechanism_f1")),
                interval_text(r["beyond_resampling"]),
                r["failures"],
            )
            for r in result["conditions"]
        ],
    )
