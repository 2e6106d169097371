"""`analyze hidden`: what a model's layers do while it reads a trace and its answer."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from hypograph.errors import InputError, require_extra
from hypograph.figures import colour, legend_below, panels
from hypograph.files import PathLike, to_csv, to_json, write_text
from hypograph.notices import progress
from hypograph.records import read_records


def analyze_hidden(
    file: PathLike,
    model: PathLike,
    out: PathLike | None = None,
    *,
    limit: int = 100,
    patch: int = 10,
) -> dict[str, Any]:
    """Reads one trace of each of the first `limit` questions, and patches the first `patch`."""
    records = read_records(file, ("question", "raw_output"))
    require_extra("train", "torch", "transformers", "sklearn")
    import torch

    from hypograph.analysis.layers import LayerPool
    from hypograph.analysis.patching import patch_all
    from hypograph.analysis.residual import Residual, encode
    from hypograph.models.causal_lm import has_fast_bfloat16, load_model

    loaded, tokenizer = load_model(
        str(model), torch.bfloat16 if has_fast_bfloat16() else torch.float32
    )
    residual = Residual(loaded.to("cuda" if torch.cuda.is_available() else "cpu"))
    room = getattr(loaded.config.get_text_config(), "max_position_embeddings", None)
    examples, skipped = {}, Counter[str]()
    for record in records:
        if record["question"] in examples:
            skipped["a question already read"] += 1
        elif (example := encode(tokenizer, record["question"], record["raw_output"])) is None:
            skipped["no thinking or no answer"] += 1
        elif room and len(example.ids) > room:
            skipped[f"over the model's {room:,} tokens"] += 1
        else:
            examples[record["question"]] = example
        if len(examples) == limit:
            break
    if len(examples) < 3:
        raise InputError(
            f"This needs whole traces of three questions or more. Skipped: {dict(skipped)}."
        )

    pool, patch = LayerPool(residual, tokenizer), min(patch, len(examples))
    with progress("Reading traces", len(examples)) as advance:
        for example in examples.values():
            pool.add(example)
            advance()
    with progress("Patching", patch) as advance:
        patching = patch_all(residual, list(examples.values()), patch, advance) if patch else None
    tables = {"divergence": pool.divergence(), "probes": pool.probes(), "lens": pool.lens()}
    result = {
        "model": str(model),
        "traces": len(examples),
        "skipped": dict(skipped),
        **tables,
        "patching": patching,
    }
    if out:
        write_text(Path(out, "hidden.json"), to_json(result))
        tables |= {"patching": patching["recovery"]} if patching and patching["recovery"] else {}
        for name, rows in tables.items():
            write_text(Path(out, f"{name}.csv"), to_csv(rows, list(rows[0])))
        _draw(Path(out, "hidden"), tables)
    return result


_PANELS = {
    "divergence": ("span", "mean", "Divergence from the answer (± 1 sd)", "1 − cosine"),
    "probes": ("labels", "auroc", "Probe: thinking or answer?", "AUROC on held-out questions"),
    "lens": ("category", "mean", "Logit lens (95% interval)", "Probability: answer less thinking"),
    "patching": (
        "patched",
        "mean",
        "Activation patching (95% interval)",
        "Share of the answer's likelihood recovered",
    ),
}


def _draw(path: Path, tables: dict[str, list[dict[str, Any]]]) -> None:
    with panels(path, len(tables), columns=2, width=5.4, height=3.9) as axes:
        for axis, (table, rows) in zip(axes, tables.items(), strict=True):
            series, measure, title, unit = _PANELS[table]
            for number, name in enumerate(dict.fromkeys(row[series] for row in rows)):
                own = [row for row in rows if row[series] == name]
                x, y, sd, low, high = (
                    np.array([row.get(key) for row in own], dtype=float)
                    for key in ("layer", measure, "sd", "low", "high")
                )
                axis.plot(
                    x,
                    y,
                    ":" if name.startswith("control") else "-",
                    color=colour(number),
                    label=name,
                )
                band = (y - sd, y + sd) if table == "divergence" else (low, high)
                axis.fill_between(x, *band, color=colour(number), alpha=0.1, linewidth=0)
            axis.set(title=title, xlabel="Layer", ylabel=unit)
            legend_below(axis, 3)
