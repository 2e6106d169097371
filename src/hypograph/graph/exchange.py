"""`import` and `export`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from hypograph.errors import InputError
from hypograph.files import PathLike, Record, to_csv, to_json, to_jsonl, write_text
from hypograph.graph.concepts import record_decision
from hypograph.graph.identity import MergePreset
from hypograph.graph.run import GRAPHML_MODE, Run, graphml_trace
from hypograph.graph.store import DATABASE_NAME
from hypograph.graph.writer import Writer, open_writer
from hypograph.notices import progress
from hypograph.records import read_records
from hypograph.settings import Settings
from hypograph.trace import Trace, parse

ExportFormat = Literal["json", "graphml", "csv", "traces"]
_FORMAT_BY_ENDING: dict[str, ExportFormat] = {
    ".graphml": "graphml",
    ".csv": "csv",
    ".jsonl": "traces",
}
_BATCH = 500


@dataclass
class ImportReport:
    """`failures` lists the rows that were kept but hold no whole trace."""

    added: int = 0
    already_there: int = 0
    repaired: int = 0
    concepts: int = 0
    failures: list[dict[str, Any]] = field(default_factory=list)


def trace_from_record(record: Record) -> Trace:
    """Only `question` and `raw_output` are needed; the rest of an exported trace is kept."""
    question, raw_output = record["question"], record["raw_output"]
    if record.get("mode") == GRAPHML_MODE:
        try:
            return graphml_trace(question, raw_output)
        except (ValueError, TypeError):
            raise InputError("A row of mode graphml was changed. Export the run again.") from None
    trace = parse(raw_output, question, cut_off=record.get("failure") == "cut off")
    for name in ("model", "mode"):
        setattr(trace, name, str(record[name]) if record.get(name) else None)
    for name in ("prompt_tokens", "completion_tokens"):
        count = str(record.get(name)).removesuffix(".0")
        setattr(trace, name, int(count) if count.isdecimal() and len(count) < 12 else None)
    for name, kind in (("notes", str), ("passages", dict)):
        if isinstance(record.get(name), list):
            setattr(trace, name, [item for item in record[name] if isinstance(item, kind)])
    return trace


def import_file(
    file: PathLike,
    out: PathLike,
    *,
    topic: str | None = None,
    preset: MergePreset | None = None,
    settings: Settings | None = None,
) -> ImportReport:
    """Build or extend a run from traces or GraphML. What the run already holds is skipped."""
    path, embedder = Path(file), (settings or Settings.load()).embedder
    if path.suffix.lower() in (".graphml", ".xml"):
        return _import_graphml(path, Path(out), topic, embedder, preset)
    records = read_records(path, ("question", "raw_output"))
    report = ImportReport()
    numbers: dict[str, int] = {}
    with (
        open_writer(out, topic, embedder, preset) as writer,
        progress("Importing", len(records)) as advance,
    ):
        for start in range(0, len(records), _BATCH):
            batch = records[start : start + _BATCH]
            traces = [trace_from_record(record) for record in batch]
            writer.embed_ahead(traces)
            with writer.store.transaction():
                for row, (record, trace) in enumerate(zip(batch, traces, strict=True), start + 1):
                    if writer.holds(trace):
                        report.already_there += 1
                        continue
                    used = record.get("settings")
                    parent = numbers.get(str(record.get("parent") or ""))
                    number, _ = writer.add(trace, "import", parent, used)
                    numbers[str(record.get("id"))] = number
                    report.added += 1
                    report.repaired += bool(trace.repairs)
                    if trace.failure:
                        report.failures.append(
                            {"row": row, "id": record.get("id"), "failure": trace.failure}
                        )
            advance(len(batch))
        report.concepts = len(writer.grouping.members)
    return report


def _import_graphml(
    path: Path, out: Path, topic: str | None, embedder: str | None, preset: MergePreset | None
) -> ImportReport:
    from hypograph.graph.graphml import read_graphml

    imported = read_graphml(path)
    if not (out / DATABASE_NAME).exists():
        topic = topic or imported.topic
        preset = preset or ("paper" if imported.preset == "paper" else None)
    report = ImportReport()
    with open_writer(out, topic, embedder, preset) as writer:
        new = {n: trace for n, trace in imported.traces.items() if not writer.holds(trace)}
        writer.embed_ahead(new.values())
        terms: dict[str, int] = {}
        with writer.store.transaction():
            offset = writer.store.last_trace()
            for number, trace in new.items():
                terms |= writer.add(trace, "import", number=offset + number)[1]
            parted = _keep_apart(writer, terms) if imported.preset else 0
        report.added, report.already_there = len(new), len(imported.traces) - len(new)
        report.concepts = len(writer.grouping.members) + parted
    return report


def _keep_apart(writer: Writer, terms: dict[str, int]) -> int:
    """Two nodes of an exported run that would merge now were split by its user."""
    grouping, distinct = writer.grouping, sorted(set(terms.values()))
    first = {grouping.founder[term]: term for term in reversed(distinct)}
    fused = [term for term in distinct if first[grouping.founder[term]] != term]
    for term in fused:
        record_decision(writer.store, "split", [grouping.terms[term]])
    return len(fused)


def export(run: PathLike, format: ExportFormat | None = None, out: PathLike | None = None) -> str:
    """The run as text, also written to `out` if that is given."""
    format = format or _FORMAT_BY_ENDING.get(Path(out or "").suffix.lower(), "json")
    with Run(run) as opened, opened.store.transaction(write=False):
        if out and Path(out).resolve() == (opened.folder / DATABASE_NAME).resolve():
            raise InputError(f"{out} is the run itself. Choose another --out.")
        if format == "json":
            text = to_json(opened.graph().to_dict()) + "\n"
        elif format == "traces":
            text = to_jsonl(opened.records())
        elif format == "csv":
            graph = opened.graph()
            edges = (graph.link_dict(link) for link in graph.links)
            rows = (edge | {"traces": " ".join(map(str, edge["traces"]))} for edge in edges)
            text = to_csv(rows, "source relation target born traces sign backwards".split())
        elif format == "graphml":
            from hypograph.graph.graphml import to_graphml

            text = to_graphml(opened)
        else:
            raise InputError(f"Unknown format {format}. Choose json, graphml, csv or traces.")
    if out:
        write_text(out, text)
    return text
