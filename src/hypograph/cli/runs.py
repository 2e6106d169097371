"""`import`, `export` and `concepts`."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option, Typer

from hypograph.cli.options import AsJson, MergePreset, OutRun, RunFolder, with_settings
from hypograph.cli.printing import print_json, print_table, print_text
from hypograph.errors import InputError
from hypograph.notices import notice, printable

app = Typer()


@app.command("import")
@with_settings("embedder")
def import_file(
    settings: Any,
    file: Annotated[Path, Argument(help="Traces (JSONL, JSON or CSV) or GraphML.")],
    out: OutRun,
    topic: Annotated[str | None, Option(help="What the run is about.")] = None,
    preset: MergePreset = None,
    as_json: AsJson = False,
) -> None:
    """Build or extend a run from traces or GraphML."""
    from hypograph.graph import exchange

    report = exchange.import_file(file, out, topic=topic, preset=preset, settings=settings)
    if as_json:
        return print_json(vars(report))
    print_text(
        f"{out}: added {report.added:,} traces ({report.repaired:,} repaired), and skipped "
        f"{report.already_there:,} that it held. It has {report.concepts:,} concepts."
    )
    for failed in report.failures[:20]:
        known_as = "" if failed["id"] is None else f" (id {failed['id']})"
        print_text(f"Row {failed['row']}{known_as}: {failed['failure']}")
    if len(report.failures) > 20:
        print_text(f"{len(report.failures):,} rows failed in all.")


@app.command()
def export(
    run: RunFolder,
    format: Annotated[
        Literal["json", "graphml", "csv", "traces"] | None,
        Option(help="Default: by the ending of --out, or json."),
    ] = None,
    out: Annotated[Path | None, Option(help="Default: standard output.")] = None,
) -> None:
    """Write a run's graph or traces."""
    from hypograph.graph import exchange

    text = exchange.export(run, format, out)
    if out:
        notice(f"Wrote {out}.")
    else:
        sys.stdout.write(printable(text) if sys.stdout.isatty() else text)


@app.command()
def concepts(
    run: RunFolder,
    search: Annotated[str, Option(help="List only labels and aliases that hold this.")] = "",
    top: Annotated[
        int | None, Option(min=1, help="Rows to list. Default: 30; all in JSON.")
    ] = None,
    suggest: Annotated[bool, Option("--suggest", help="List pairs that may be one thing.")] = False,
    merge: Annotated[
        tuple[str, str] | None, Option(metavar="KEEP OTHER", help="Make two concepts one.")
    ] = None,
    split: Annotated[
        str | None, Option(metavar="ALIAS", help="Make a merged spelling its own concept.")
    ] = None,
    rename: Annotated[tuple[str, str] | None, Option(metavar="OLD NEW", help="Relabel.")] = None,
    history: Annotated[bool, Option("--history", help="List your decisions.")] = False,
    undo: Annotated[int | None, Option(metavar="N", help="Undo decision N.")] = None,
    rebuild: Annotated[bool, Option("--rebuild", help="Merge again from the traces.")] = False,
    preset: MergePreset = None,
    embedder: Annotated[str | None, Option(help="With --rebuild: another embedder.")] = None,
    as_json: AsJson = False,
) -> None:
    """List, merge, split and rename concepts."""
    from hypograph.graph import concepts as editor
    from hypograph.graph import writer

    if sum(map(bool, (suggest, merge, split, rename, history, undo, rebuild))) > 1:
        raise InputError("These options are separate steps. Give one at a time.")
    if (preset or embedder) and not rebuild:
        raise InputError("--preset and --embedder change how the run is merged. Add --rebuild.")
    if merge or split or rename:
        if merge:
            number = editor.merge_concepts(run, *merge)
        else:
            number = (
                editor.rename_concept(run, *rename)
                if rename
                else editor.split_concept(run, split or "")
            )
        done = f"Done. To undo: hypograph concepts {run} --undo {number}"
        return print_json({"decision": number}) if as_json else print_text(done)
    if rebuild:
        writer.rebuild(run, embedder, preset)
    if undo:
        editor.undo_decision(run, undo)
    if history or undo:
        rows = editor.list_decisions(run)
    elif suggest:
        rows = editor.suggest_merges(run, top or 30)
    else:
        rows = editor.list_concepts(run, search)[: top or (None if as_json else 30)]
    if as_json:
        return print_json(rows)
    if not rows:
        return print_text("There are none.")
    if "links" in rows[0]:
        rows = [
            {
                "concept": r["id"],
                "links": r["links"],
                "traces": len(r["traces"]),
                "aliases": r["aliases"],
            }
            for r in rows
        ]
    print_table(
        [name.capitalize() for name in rows[0]],
        [[", ".join(v) if isinstance(v, list) else v for v in row.values()] for row in rows],
    )
    if "aliases" in rows[0]:
        notice("--suggest lists pairs that may be one thing.")
