"""`ideate` with an instant model, against the paper's loop; at ten times its size; and
concurrently."""

import sys

from common import command, plain, real_traces, report, scratch, timed, write_rows
from synthetic import model_server

import hypograph

folder = scratch()


def by_command(url, name, iterations, strategy="frontier"):
    flags = ("--base-url", url, "--model", "m", "--mode", "native", "--concurrency", 1)
    return command(
        "ideate",
        "polymers",
        "--out",
        folder / name,
        "--strategy",
        strategy,
        "--iterations",
        iterations,
        *flags,
    )


def by_function(url, name, iterations, concurrency=1, strategy="frontier"):
    settings = hypograph.Settings(base_url=url, model="m", mode="native", concurrency=concurrency)
    return hypograph.ideate(
        "polymers", folder / name, strategy=strategy, iterations=iterations, settings=settings
    )


def small():
    real = write_rows(folder / "real.jsonl", real_traces())
    baseline = (
        None
        if "--no-baseline" in sys.argv
        else plain("ideation", real, 250, folder / "plain.graphml")
    )
    for strategy in ("frontier", "novelty", "leap", "converse"):
        with model_server("real") as url:
            seconds, megabytes = by_command(url, strategy, 250, strategy)
        report(f"250 iterations, {strategy}, command", seconds, baseline, megabytes)
    with model_server("real") as url:
        by_function(url, "loaded", 1)
        report(
            "250 iterations, frontier, Python", timed(by_function, url, "function", 250), baseline
        )


def large():
    with model_server("synthetic") as url:
        by_function(url, "loaded", 2)
        for strategy in ("frontier", "leap"):
            early = timed(by_function, url, f"long {strategy}", 250, 1, strategy)
            by_function(url, f"long {strategy}", 1750, 1, strategy)
            late = timed(by_function, url, f"long {strategy}", 2000, 1, strategy)
            report(f"{strategy} 1,751 to 2,000, resumed: {late / early:.2f} of the first 250", late)
        seconds, megabytes = by_command(url, "huge", 20_000)
        report(
            f"20,000 iterations, {by_function(url, 'huge', 1).concepts:,} concepts",
            seconds,
            None,
            megabytes,
        )


def concurrent():
    with model_server("synthetic") as url:
        alone = by_function(url, "alone", 640).concepts
    with model_server("synthetic", delay=1) as url:
        seconds = timed(by_function, url, "together", 640, 32)
        share = by_function(url, "together", 1).concepts / alone
    report(
        f"concurrency 32: {640 / seconds:.1f} a second, {share:.0%} of the concepts", seconds, 640
    )


for part in [name for name in sys.argv[1:] if name[0] != "-"] or ("small", "large", "concurrent"):
    globals()[part]()
