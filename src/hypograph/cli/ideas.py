"""`ask`, `ideate` and `hypotheses`."""

from typing import Annotated, Any, Literal

from typer import Argument, Context, Option, Typer

from hypograph.cli import options
from hypograph.cli.options import AsJson, MergePreset, OutRun, Papers, RunFolder, with_settings
from hypograph.cli.printing import print_json, print_text
from hypograph.errors import ModelError
from hypograph.notices import notice

app = Typer()


@app.command()
@with_settings(*options.MODEL, *options.SAMPLING, "embedder")
def ask(
    settings: Any,
    question: Annotated[str, Argument(help="What you want to know.")],
    papers: Papers = None,
    as_json: AsJson = False,
) -> None:
    """Answer one question, showing the five phases and the causal links."""
    from hypograph.cli.trace_view import TraceView
    from hypograph.reasoning import modes

    view = TraceView(question)
    try:
        trace = modes.ask(
            question, papers=papers, on_text=None if as_json else view, settings=settings
        )
    finally:
        view.close()
    if as_json:
        print_json(trace.to_dict())
    elif trace.passages:
        read = dict.fromkeys(f"{p['file']}, page {p['page']}" for p in trace.passages)
        print_text(f"\nPassages read: {'; '.join(read)}")
    for title, remarks in (("Repaired", trace.repairs), ("Note", trace.notes)):
        if remarks and not as_json:
            notice(f"{title}: {'; '.join(remarks)}.")
    if trace.failure:
        raise ModelError(f"The trace is not whole: {trace.failure}. {modes.remedy(trace)}")


@app.command()
@with_settings(
    *options.MODEL, *options.SAMPLING, "concurrency", "embedder", *options.role("questioner")
)
def ideate(
    settings: Any,
    topic: Annotated[str, Argument(help="A subject or a question.")],
    out: OutRun,
    strategy: Annotated[
        Literal["frontier", "novelty", "leap", "converse"] | None,
        Option(help="What to ask next. Default: the run's own, or frontier."),
    ] = None,
    iterations: Annotated[
        int | None, Option(help="The run's total. Default, with no other budget: 20.")
    ] = None,
    tokens: Annotated[int | None, Option(help="The run's total of tokens.")] = None,
    minutes: Annotated[float | None, Option(help="Stop after this long.")] = None,
    preset: MergePreset = None,
    papers: Papers = None,
    as_json: AsJson = False,
) -> None:
    """Grow an idea graph. The same command resumes."""
    from hypograph.ideation import loop

    try:
        summary = loop.ideate(
            topic,
            out,
            strategy=strategy,
            iterations=iterations,
            tokens=tokens,
            minutes=minutes,
            preset=preset,
            papers=papers,
            settings=settings,
        )
    except KeyboardInterrupt:
        notice("Stopped. Finished iterations are saved, and the same command resumes.")
        raise
    if as_json:
        return print_json(vars(summary))
    print_text(
        f"{out}: {summary.iterations:,} iterations, {summary.concepts:,} concepts, "
        f"{summary.tokens:,} tokens. Next: hypograph hypotheses {out}"
    )
    if summary.failed_iterations or summary.failed_calls:
        notice(f"{summary.failed_iterations} traces and {summary.failed_calls} calls failed.")


@app.command()
@with_settings(*options.MODEL)
def hypotheses(
    settings: Any,
    invocation: Context,
    run: RunFolder,
    top: Annotated[int, Option(min=1, max=1000, help="How many of each kind.")] = 10,
    kind: Annotated[
        Literal["bridge", "conflict", "tradeoff", "loop"] | None, Option(help="Only this kind.")
    ] = None,
    papers: Papers = None,
    write_ups: Annotated[
        int | None, Option(min=0, help="How many a model writes up. Default: 3 with --model.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rank a run's hypotheses, with the source of every link."""
    from hypograph.hypotheses.markdown import to_markdown
    from hypograph.hypotheses.ranking import KINDS, find_hypotheses

    if write_ups is None:
        # A model that is only set in the environment is not called unasked.
        write_ups = 3 if invocation.params["model"] or invocation.params["base_url"] else 0
    found = find_hypotheses(
        run,
        top=top,
        kinds=[kind] if kind else KINDS,
        papers=papers,
        write_ups=write_ups,
        settings=settings,
    )
    print_json(found) if as_json else print_text(to_markdown(found))
