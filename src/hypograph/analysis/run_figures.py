"""The figures of `analyze run`."""

from pathlib import Path
from typing import Any

import numpy as np

from hypograph.figures import colour, panels

Results = list[dict[str, Any]]
_SCALING = {
    "concepts": "Distinct concepts",
    "volume": "Explored volume (total variance)",
    "reach": "Reach from the seed (cosine distance)",
    "recombinations": "Surprising recombinations",
}
_METHODS = {"louvain": "Louvain", "greedy": "greedy modularity"}


def _column(rows: Results, name: str) -> np.ndarray:
    return np.array([row[name] for row in rows], dtype=float)


def _shortened(label: str, length: int) -> str:
    return label if len(label) <= length else label[: length - 1].rstrip() + "…"


def draw_curves(out: Path, results: Results) -> None:
    axes_of = ["iteration"] + ["tokens"] * all(r["scaling"][-1]["tokens"] for r in results)
    with panels(
        out / "scaling", 4 * len(axes_of), columns=2 * len(axes_of), width=3.2, height=2.5
    ) as axes:
        for axis, (x, name) in zip(
            axes, ((x, name) for x in axes_of for name in _SCALING), strict=True
        ):
            for number, result in enumerate(results):
                rows = result["scaling"]
                axis.plot(
                    _column(rows, x),
                    _column(rows, name),
                    color=colour(number),
                    label=result["name"],
                )
                if name == "recombinations":
                    axis.plot(
                        _column(rows, x),
                        _column(rows, "rewired_mean"),
                        ":",
                        color=colour(number),
                        label="rewired, same degrees",
                    )
            axis.set(title=_SCALING[name], xlabel=x.capitalize())
            axis.locator_params(axis="x", nbins=4, integer=True)
        axes[3].legend()

    method = _METHODS[results[0]["community_method"]]
    curves = [
        ("growth", "novel", "New concepts: novel (line), in-fill (dots)"),
        ("growth", "novel_share", "Novel share"),
        ("growth", "seed_distance", "Distance from the seed, with quartiles"),
        ("communities", "communities", f"Communities ({method})"),
        ("communities", "modularity", "Modularity Q"),
        ("growth", "recombination_edges", "Recombination edges"),
        ("growth", "recombination_distance", "Their cosine distance"),
    ]
    with panels(out / "growth", len(curves) + 1, columns=4, width=3.4, height=2.6) as axes:
        for axis, (table, name, title) in zip(axes, curves, strict=False):
            for number, result in enumerate(results):
                rows, shade = result[table], colour(number)
                steps = _column(rows, "iteration")
                axis.plot(
                    steps,
                    _column(rows, name),
                    color=shade,
                    marker=".",
                    markersize=3,
                    label=result["name"],
                )
                if name == "novel":
                    axis.plot(steps, _column(rows, "infill"), ":", color=shade)
                if name == "seed_distance":
                    axis.fill_between(
                        steps,
                        _column(rows, "seed_q1"),
                        _column(rows, "seed_q3"),
                        color=shade,
                        alpha=0.15,
                        linewidth=0,
                    )
            axis.set(title=title, xlabel="Iteration")
        axes[1].legend()
        each = max(1, 8 // len(results))
        bars = [
            (_shortened(r["concept"], 30), r["gained"], colour(n))
            for n, result in enumerate(results)
            for r in result["late_bloomers"][:each]
        ]
        _bars(axes[-1], bars, "Late bloomers", "Links gained in the second half")


def _bars(axis: Any, bars: list[tuple[str, float, str]], title: str, unit: str) -> None:
    axis.set(title=title, xlabel=unit)
    if not bars:
        axis.text(0.5, 0.5, "None yet", ha="center", transform=axis.transAxes)
        axis.set(xticks=[], yticks=[])
        return
    labels, lengths, shades = zip(*bars[::-1], strict=True)
    axis.barh(range(len(bars)), lengths, color=shades, tick_label=labels)
    axis.tick_params(axis="y", labelsize=7, length=0)


def draw_nulls(out: Path, results: Results) -> None:
    with panels(out / "nulls", 4, columns=2, width=4.6, height=3.1) as axes:
        method = _METHODS[results[0]["community_method"]]
        tests = {
            "modularity": f"Modularity ({method}) against rewirings",
            "homophily": "Mean edge cosine against shuffled vectors",
        }
        for axis, (name, title) in zip(axes, tests.items(), strict=False):
            for number, result in enumerate(results):
                test = result[name]
                z = "undefined" if test["z"] is None else f"{test['z']:.1f}"
                axis.hist(test["draws"], 15, color=colour(number), alpha=0.45)
                axis.axvline(
                    test["observed"],
                    color=colour(number),
                    label=f"{result['name']}: z {z}, p {test['p']:.3f}",
                )
            axis.set(title=title, ylabel="Null draws", xlabel="Observed value at the line")
            axis.locator_params(axis="x", nbins=5)
            axis.legend(loc="upper center", frameon=True, edgecolor="none")
        bars = []
        for number, result in enumerate(results):
            tested = [row for row in result["motifs"] if row["family_p"] and row["z"]]
            for row in sorted(tested, key=lambda row: -abs(row["z"]))[: max(1, 10 // len(results))]:
                pair = " → ".join(_shortened(row[end], 16) for end in ("first", "second"))
                star = " *" if row["family_p"] < 0.05 else ""
                bars.append((pair + star, row["z"], colour(number)))
        _bars(axes[2], bars, "Relation pairs against shuffled labels", "z (* family-wise p < 0.05)")
        for number, result in enumerate(results):
            for (name, group), style in zip(
                result["pairs"]["groups"].items(), ("-", "--", ":"), strict=False
            ):
                shares = np.array(group["histogram"]) / group["pairs"]
                axes[3].stairs(
                    shares,
                    result["pairs"]["bins"],
                    color=colour(number),
                    linestyle=style,
                    linewidth=1.4,
                    label=None if number else name,
                )
        axes[3].axvspan(-4, -1, color="#888888", alpha=0.12, linewidth=0, label="atypical")
        axes[3].set(
            title="How alike are the two ends?",
            xlabel="z of the cosine",
            ylabel="Share of pairs",
            xlim=(-3, 6),
        )
        axes[3].legend()


def draw_map(out: Path, places: Results) -> None:
    names = list(dict.fromkeys(place["run"] for place in places))
    with panels(out / "map", len(names), columns=2, width=6.4, height=5) as axes:
        for axis, name in zip(axes, names, strict=True):
            own = [place for place in places if place["run"] == name]
            sizes = (3 + 2 * _column(own, "degree").clip(0, 60)) * min(4, 2000 / len(own)) ** 0.5
            dots = axis.scatter(
                _column(own, "x"),
                _column(own, "y"),
                sizes,
                _column(own, "born"),
                cmap="viridis",
                alpha=0.7,
                linewidths=0,
                rasterized=True,
            )
            axis.figure.colorbar(dots, ax=axis, label="Iteration of birth", shrink=0.7)
            axis.update_datalim([(place["x"], place["y"]) for place in places])
            axis.set(
                title=f"Concept space of {name}",
                xlabel="Principal component 1",
                ylabel="Principal component 2",
            )
            width, height = np.ptp(_column(places, "x")), np.ptp(_column(places, "y"))
            labelled: Results = []
            for hub in sorted(own, key=lambda place: -place["degree"])[:30]:
                if all(
                    abs(hub["x"] - o["x"]) > 0.25 * width or abs(hub["y"] - o["y"]) > 0.05 * height
                    for o in labelled
                ):
                    labelled.append(hub)
                    label = _shortened(hub["concept"], 30)
                    backing = {"facecolor": "white", "alpha": 0.75, "edgecolor": "none", "pad": 1}
                    axis.text(hub["x"], hub["y"], label, size=7, ha="center", bbox=backing)
