"""The figures of `analyze traces`."""

from pathlib import Path
from typing import Any

import numpy as np

from hypograph.analysis.diversity import groups_of
from hypograph.analysis.texts import Response, SentenceVectors
from hypograph.figures import colour, legend_below, panels
from hypograph.graph.geometry import principal_plane
from hypograph.trace import PHASES

_GRID = 200


def draw_diversity(path: Path, table: list[dict[str, Any]]) -> None:
    scopes = list(dict.fromkeys(row["scope"] for row in table))
    with panels(path, len(scopes), width=4.4, height=3.3) as axes:
        for axis, scope in zip(axes, scopes, strict=True):
            rows = [row for row in table if row["scope"] == scope]
            labels = [
                f"{row['model']}\n{row['sentences_a_group']:.1f} sentences a group" for row in rows
            ]
            axis.boxplot(
                [row["values"] for row in rows],
                tick_labels=labels,
                showfliers=False,
                widths=0.4,
                medianprops={"color": colour(0)},
            )
            for number, (name, marker) in enumerate(
                (("diversity", "o"), ("shuffled", "s"), ("size_matched", "^"))
            ):
                means = np.array([row[name]["mean"] for row in rows], dtype=float)
                label = "mean" if name == "diversity" else f"{name.replace('_', '-')} control"
                axis.plot(
                    np.arange(len(rows)) + 1 + 0.3 * bool(number),
                    means,
                    marker,
                    color=colour(number),
                    label=label,
                )
            axis.set(
                title=f"Diversity within the {scope}",
                ylabel="Mean cosine distance of groups",
                ylim=(0, None),
            )
        axes[0].legend(loc="lower left")


def draw_trajectories(
    path: Path, models: dict[str, list[Response]], vectors: SentenceVectors
) -> None:
    from scipy.stats import gaussian_kde

    grouped = {
        name: [g for r in responses if len(g := groups_of(r, "trace", vectors)) == 4]
        for name, responses in models.items()
    }
    grouped = {name: responses for name, responses in grouped.items() if responses}
    groups = [
        group for responses in grouped.values() for response in responses for group in response
    ]
    if not groups:
        return
    plane = principal_plane(np.concatenate(groups))
    placed = iter(np.split(plane, np.cumsum([len(group) for group in groups])))
    grid = np.meshgrid(
        *(np.linspace(side.min() - 0.25, side.max() + 0.25, _GRID) for side in plane.T)
    )
    with panels(path, len(grouped), width=4.4, height=4.2) as axes:
        for axis, (name, responses) in zip(axes, grouped.items(), strict=True):
            points = [[next(placed) for _ in response] for response in responses]
            for response in points:
                axis.plot(
                    *np.array([group.mean(axis=0) for group in response]).T,
                    color="#999999",
                    linewidth=0.5,
                )
            for step in range(4):
                structured = any(response.structured for response in models[name])
                label = PHASES[step] if structured else f"chunk {step + 1}"
                centres = np.array([response[step].mean(axis=0) for response in points])
                axis.plot(*centres.T, ".", color=colour(step), markersize=4, label=label)
                cloud = np.concatenate([response[step] for response in points])
                cloud = cloud[:: 1 + len(cloud) // 1000]
                if np.linalg.matrix_rank(cloud - cloud[0]) == 2:
                    density = gaussian_kde(cloud.T)(np.reshape(grid, (2, -1))).reshape(_GRID, _GRID)
                    axis.contour(
                        *grid, density, [0.05 * density.max()], colors=colour(step), linewidths=1
                    )
            axis.set(
                title=f"{name}\nCentroids, and density at 5% of peak",
                xlabel="Principal component 1",
                ylabel="Principal component 2",
            )
            legend_below(axis, 4)


def draw_backtracking(path: Path, tables: list[dict[str, Any]]) -> None:
    if not tables:
        return
    with panels(path, len(tables), width=4, height=3) as axes:
        for axis, table in zip(axes, tables, strict=True):
            wins = table["wins"]
            axis.barh(
                list(wins),
                list(wins.values()),
                color=[colour(name.startswith("other")) for name in wins],
            )
            axis.axvline(
                table["answers"] / len(wins), color="#555555", linestyle=":", label="chance"
            )
            against = f"\nother: {table['against']}" if table["against"] else "\nown phases only"
            axis.set(
                title=f"Answers of {table['model']}{against}",
                xlabel=f"Closest for how many of {table['answers']}",
            )
            axis.invert_yaxis()
            axis.legend()
