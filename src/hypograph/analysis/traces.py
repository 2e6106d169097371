"""`analyze traces`: diversity, trajectories and backtracking, each beside its control."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hypograph.analysis import trace_figures
from hypograph.analysis.backtracking import backtracking
from hypograph.analysis.diversity import diversity_table
from hypograph.analysis.texts import SentenceVectors, read_responses
from hypograph.errors import InputError
from hypograph.files import PathLike, distinct_names, to_csv, to_json, write_text
from hypograph.models.embedder import load_embedder
from hypograph.settings import Settings


def analyze_traces(
    files: Sequence[PathLike],
    out: PathLike | None = None,
    *,
    figures: bool = True,
    settings: Settings | None = None,
) -> dict[str, Any]:
    """One file a model. The first is compared with each of the others, question by question."""
    chosen = settings or Settings.load()
    models = dict(zip(distinct_names(files), map(read_responses, files), strict=True))
    embedder = load_embedder(chosen.embedder)
    vectors = SentenceVectors([r for responses in models.values() for r in responses], embedder)
    result: dict[str, Any] = {
        "embedder": embedder.name,
        "embedded": vectors.embedded,
        "diversity": diversity_table(models, vectors, chosen.seed or 0),
        "backtracking": backtracking(models, vectors),
    }
    if not result["diversity"]:
        raise InputError(
            "No response has two phases or four sentences. Check the raw_output field."
        )
    if out:
        write_text(Path(out, "traces.json"), to_json(result))
        rows = [
            {"model": t["model"], "against": t["against"]} | row
            for t in result["backtracking"]
            for row in t["rows"]
        ]
        write_text(
            Path(out, "backtracking.csv"),
            to_csv(rows, list({key: 0 for row in rows for key in row})),
        )
    if out and figures:
        trace_figures.draw_diversity(Path(out, "diversity"), result["diversity"])
        trace_figures.draw_trajectories(Path(out, "trajectories"), models, vectors)
        trace_figures.draw_backtracking(Path(out, "backtracking"), result["backtracking"])
    return result
