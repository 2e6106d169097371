"""`analyze run`: all the run analyses, for one run or several side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from hypograph.analysis import nulls, scaling
from hypograph.errors import InputError
from hypograph.files import PathLike, distinct_names, to_csv, to_json, write_text
from hypograph.graph.geometry import principal_plane
from hypograph.graph.idea_graph import IdeaGraph
from hypograph.graph.network import CommunityMethod, Network
from hypograph.graph.run import Run
from hypograph.models.embedder import Vectors, unit

_TABLES = ("scaling", "growth", "communities", "late_bloomers", "motifs")


def analyze_run(
    runs: Sequence[PathLike],
    out: PathLike | None = None,
    *,
    preset: Literal["fast", "paper"] = "fast",
    seed: int = 0,
    figures: bool = True,
) -> list[dict[str, Any]]:
    """One result a run. With `out`, also write JSON, CSV and figures there."""
    results, spaces, embedders = [], [], set()
    for folder, name in zip(runs, distinct_names(runs), strict=True):
        with Run(folder) as run:
            embedders.add(run.embedder.name)
            if len(embedders) > 1:
                raise InputError(
                    f"These runs use different embedders ({', '.join(sorted(embedders))}). "
                    "Give them one with: hypograph concepts RUN --rebuild --embedder NAME"
                )
            graph = run.graph()
            vectors = run.vectors(graph)
            result = analyze(
                run, graph, vectors, "greedy" if preset == "paper" else "louvain", seed
            )
        results.append({"name": name} | result)
        spaces += [(graph, vectors)] if out else []
    if out:
        _write(Path(out), results, spaces, figures)
    return results


def analyze(
    run: Run, graph: IdeaGraph, vectors: Vectors, method: CommunityMethod, seed: int
) -> dict[str, Any]:
    network = Network.of(graph)
    if len(network.edges) < 2:
        raise InputError(f"{run.folder} has under two links. Grow it with ideate or import.")
    costs = np.array(
        run.store.rows(
            "SELECT id, coalesce(prompt_tokens, 0), coalesce(completion_tokens, 0) FROM "
            "traces ORDER BY id"
        )
    )
    last = int(costs[-1, 0])
    first_concepts = vectors[network.node_born == network.node_born[0]]
    topic = run.embedder.embed([run.topic])[0] if run.topic else unit(first_concepts.sum(axis=0))
    random = np.random.default_rng(seed).spawn(5)
    curve = scaling.scaling(network, vectors, topic, last, random[0])
    for row in curve:
        row["tokens"] = (
            int(costs[costs[:, 0] <= row["iteration"], 1:].sum()) if costs[:, 1:].any() else None
        )
    return {
        "strategy": run.store.setting("strategy"),
        "seed_vector": "the topic"
        if run.topic
        else "the first trace's concepts (the run has no topic)",
        "community_method": method,
        "concepts": network.size,
        "edges": len(network.edges),
        "scaling": curve,
        "growth": scaling.growth(network, vectors, topic, last),
        "communities": scaling.community_growth(network, last, method, seed),
        "late_bloomers": scaling.late_bloomers(network, [c.id for c in graph.concepts], last),
        "motifs": nulls.motif_null(graph, random[1]),
        "modularity": nulls.modularity_null(network, method, seed, random[2]),
        "homophily": nulls.homophily_null(network, vectors, random[3]),
        "pairs": nulls.pair_comparison(network, vectors, random[4]),
    }


def _write(
    out: Path, results: list[dict[str, Any]], spaces: list[tuple[IdeaGraph, Vectors]], figures: bool
) -> None:
    write_text(out / "analysis.json", to_json(results))
    plane = iter(
        principal_plane(np.concatenate([vectors for _, vectors in spaces])).round(4).tolist()
    )
    places = [
        {
            "run": result["name"],
            "concept": concept.id,
            "born": concept.born,
            "degree": degree,
            "x": x,
            "y": y,
        }
        for result, (graph, _) in zip(results, spaces, strict=True)
        for concept, degree, (x, y) in zip(graph.concepts, graph.degrees(), plane, strict=False)
    ]
    tables = {
        name: [{"run": r["name"]} | row for r in results for row in r[name]] for name in _TABLES
    }
    for name, rows in (tables | {"map": places}).items():
        write_text(out / f"{name}.csv", to_csv(rows, list(rows[0]) if rows else ["run"]))
    if figures:
        from hypograph.analysis import run_figures

        run_figures.draw_curves(out, results)
        run_figures.draw_nulls(out, results)
        run_figures.draw_map(out, places)
