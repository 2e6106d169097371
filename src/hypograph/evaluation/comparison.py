"""`benchmark report`: models side by side. Failures are left out and counted, never zeros."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hypograph.errors import InputError
from hypograph.evaluation.rubrics import METRICS
from hypograph.figures import colour, panels
from hypograph.files import PathLike, Record, distinct_names, to_csv, to_json, write_text
from hypograph.records import read_records
from hypograph.stats import mean_interval
from hypograph.trace import Graph, parse, read_strictly
from hypograph.trace.claims import content_stems, stems_of
from hypograph.trace.sentences import sentences

_SCORES = (*METRICS, "overall")


def compare_models(
    files: Sequence[PathLike], out: PathLike | None = None, *, figures: bool = True
) -> dict[str, Any]:
    """One result file a model. Gains are paired by question, over the last file."""
    names = distinct_names(files)
    results = [_read(file) for file in files]
    comparison = {
        "models": [_summary(name, rows) for name, rows in zip(names, results, strict=True)],
        "gains": [
            {"model": name, "baseline": names[-1]} | gain
            for name, rows in zip(names[:-1], results, strict=False)
            for gain in _gains(rows, results[-1])
        ],
    }
    if out:
        write_text(Path(out, "comparison.json"), to_json(comparison, indent=2))
        flat = [
            {"model": model["name"], "measure": measure} | interval
            for model in comparison["models"]
            for measure, interval in (model["metrics"] | model["categories"]).items()
        ]
        write_text(Path(out, "comparison.csv"), to_csv(flat, list(flat[0])))
        if figures and any(model["overall"] is not None for model in comparison["models"]):
            _draw(Path(out, "comparison"), comparison["models"])
    return comparison


def _read(file: PathLike) -> list[Record]:
    """Rows with `scores`, which is None unless the row was judged, and `judge_failed`."""
    rows = read_records(file, ("question", "raw_output"))
    for number, row in enumerate(rows, 1):
        written = {name: row.get(f"{name}_score") for name in _SCORES}
        scores = None
        present = [value not in (None, "") for value in written.values()]
        if all(present):
            try:
                scores = {
                    name: float(str(value).replace(",", ".")) for name, value in written.items()
                }
            except ValueError:
                scores = {"overall": math.nan}
            if not all(0 <= value <= 10 for value in scores.values()):
                raise InputError(
                    f"{file}, row {number}: a score is not a number from 0 to 10. Mend it."
                )
        # The authors' files record a failed judgement as four zeros and no summary.
        zeroed = scores is not None and not any(scores.values()) and not row.get("summary")
        failed = zeroed or row.get("judge_error") or (any(present) and not all(present))
        row["judge_failed"] = not row.get("error") and bool(failed)
        row["scores"] = None if row["judge_failed"] or row.get("error") else scores
    return rows


def _folded(text: object) -> list[str]:
    """The words of a category or question, however it was typed."""
    plain = unicodedata.normalize("NFKC", str(text)).casefold()
    return plain.replace("_", " ").strip().rstrip(".").split()


def _summary(name: str, rows: list[Record]) -> dict[str, Any]:
    judged = [row for row in rows if row["scores"]]
    metrics = {
        metric: mean_interval([row["scores"][metric] for row in judged]) for metric in _SCORES
    }
    categories = defaultdict(list)
    for row in judged:
        if kind := "_".join(_folded(row.get("question_type") or "")):
            categories[kind].append(row["scores"]["overall"])
    total = math.fsum(row["scores"]["overall"] for row in judged)
    return {
        "name": name,
        "overall": metrics["overall"]["mean"],
        "judge_failures": sum(row["judge_failed"] for row in rows),
        "answer_failures": sum(bool(row.get("error")) for row in rows),
        "questions": len(rows),
        "overall_with_failures_as_zero": total / len(rows) if judged else None,
        "judged_by": sorted(
            {f"{row.get('judge', 'unknown')} ({row.get('rubric', 'paper')})" for row in judged}
        ),
        "metrics": metrics,
        "categories": {kind: mean_interval(values) for kind, values in sorted(categories.items())},
        **_without_a_judge([row for row in rows if row["raw_output"]]),
    }


def _gains(rows: list[Record], baseline: list[Record]) -> list[dict[str, Any]]:
    def by_question(records: list[Record], metric: str) -> dict[str, float]:
        values = defaultdict(list)
        for row in records:
            if row["scores"]:
                values[" ".join(_folded(row["question"]))].append(row["scores"][metric])
        return {question: float(np.mean(scores)) for question, scores in values.items()}

    gains = []
    for metric in _SCORES:
        own, base = by_question(rows, metric), by_question(baseline, metric)
        shared = [question for question in own if question in base]
        base_total = sum(base[question] for question in shared)
        relative = (
            sum(own[question] for question in shared) / base_total - 1 if base_total else None
        )
        gains.append(
            {"metric": metric, "relative": relative}
            | mean_interval([own[q] - base[q] for q in shared])
        )
    return gains


def traced_share(answer: str, graph: Graph) -> float:
    """The share of the answer's sentences that name both ends of some edge."""
    pairs = [
        content_stems(source) | content_stems(target)
        for source, _, target in graph.labelled_edges()
        if source != target
    ]
    said = [stems_of(sentence) for sentence in sentences(answer)]
    return sum(any(pair <= stems for pair in pairs) for stems in said) / max(len(said), 1)


def _without_a_judge(rows: list[Record]) -> dict[str, float | None]:
    def mean(values: Sequence[float]) -> float | None:
        return float(np.mean(values)) if values else None

    graphs = [read_strictly(row["raw_output"]).graph for row in rows]
    undeclared = [
        bool({end for s, _, t in graph.edges for end in (s, t)} - {node.id for node in graph.nodes})
        for graph in graphs
        if graph is not None
    ]
    traces = [t for row in rows if not (t := parse(row["raw_output"], row["question"])).failure]
    others = zip(traces, traces[1:] + traces[:1], strict=True)
    return {
        "parse_rate": mean([graph is not None for graph in graphs]),
        "undeclared_ends": mean(undeclared),
        "traced_sentences": mean([traced_share(t.answer or "", t.graph) for t in traces]),
        "traced_to_another_graph": mean(
            [traced_share(t.answer or "", o.graph) for t, o in others if o is not t]
        ),
    }


def _draw(path: Path, models: list[dict[str, Any]]) -> None:
    tables = {"metrics": "By metric"} | (
        {"categories": "Overall, by category"} if any(m["categories"] for m in models) else {}
    )
    with panels(path, len(tables), width=5.4, height=3.6) as axes:
        for axis, (table, title) in zip(axes, tables.items(), strict=True):
            keys = list({key: 0 for model in models for key in model[table]})
            for number, model in enumerate(models):
                cells = [model[table].get(key, {}) for key in keys]
                mean, low, high = (
                    np.array([cell.get(part) for cell in cells], dtype=float)
                    for part in ("mean", "low", "high")
                )
                places, errors = (
                    np.arange(len(keys)) + 0.8 * ((number + 0.5) / len(models) - 0.5),
                    np.abs([mean - low, high - mean]),
                )
                axis.barh(
                    places,
                    mean,
                    0.8 / len(models),
                    xerr=errors,
                    color=colour(number),
                    label=model["name"],
                    error_kw={"linewidth": 0.8},
                )
            axis.set_yticks(
                range(len(keys)), [key.removeprefix("reasoning_").replace("_", " ") for key in keys]
            )
            axis.set(title=title, xlabel="Score, with 95% interval", xlim=(0, 10))
            axis.invert_yaxis()
        axes[0].figure.legend(
            *axes[0].get_legend_handles_labels(),
            loc="outside lower center",
            ncols=min(len(models), 4),
        )
