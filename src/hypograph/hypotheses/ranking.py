"""`hypotheses`: a varied list of the best of each kind, with the source of every link."""

import hashlib
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice
from typing import Any, Literal

import numpy as np

from hypograph.blocking import wait_for
from hypograph.errors import InputError
from hypograph.files import PathLike
from hypograph.graph.idea_graph import IdeaGraph
from hypograph.graph.identity import PAPER_THRESHOLD
from hypograph.graph.run import Run
from hypograph.hypotheses.causal import CausalGraph
from hypograph.hypotheses.mining import Candidate, Miner
from hypograph.hypotheses.sources import Sources
from hypograph.models.embedder import Vectors
from hypograph.settings import Settings
from hypograph.trace.render import capitalised

Kind = Literal["bridge", "conflict", "tradeoff", "loop"]
KINDS: tuple[Kind, ...] = ("bridge", "conflict", "tradeoff", "loop")
Hypothesis = dict[str, Any]
_SIGN_VERBS = {1: "raise", -1: "lower", 0: "affect"}
_SENTENCES_A_LINK = 5
_WORDING = {"states": 1.0, "mentions": 0.75, None: 0.5, "disagrees": 0.3}
_STANDING = {"contradicted": 0, "model-only": 1, "unchecked": 1, "supported": 2}


def find_hypotheses(
    run: PathLike,
    *,
    top: int = 10,
    kinds: Sequence[Kind] = KINDS,
    papers: PathLike | None = None,
    write_ups: int = 0,
    settings: Settings | None = None,
) -> list[Hypothesis]:
    """The best `top` of each kind. The model in `settings` writes up the first `write_ups`."""
    if top < 1 or not set(kinds) <= set(KINDS):
        raise InputError(f"top must be at least 1, and kinds among {', '.join(KINDS)}.")
    with Run(run) as opened:
        graph = opened.graph()
        found = rank(opened, graph, top, kinds, papers)
        if write_ups and found:
            from hypograph.hypotheses.write_up import add_write_ups

            wait_for(add_write_ups(opened, graph, found[:write_ups], settings or Settings.load()))
        opened.store.keep_result("hypotheses", "latest", found)
    return found


def rank(
    run: Run,
    graph: IdeaGraph,
    top: int,
    kinds: Sequence[Kind] = KINDS,
    papers: PathLike | None = None,
) -> list[Hypothesis]:
    """Verdicts, write-ups and marks that the run already holds come with the result."""
    causal, vectors = CausalGraph.of(graph), run.vectors(graph)
    if not len(causal.cause):
        return []
    miner, sources = Miner(causal, vectors), Sources(run, graph)
    miners = {
        "bridge": miner.bridges,
        "conflict": miner.conflicts,
        "tradeoff": miner.tradeoffs,
        "loop": miner.loops,
    }
    link = cache(lambda arrow: _link(arrow, causal, sources))

    def reread(candidate: Candidate) -> Candidate:
        wording = min(_wording(link(arrow)) for arrow in candidate.arrows)
        return candidate._replace(score=candidate.score * wording)

    found = []
    for kind in kinds:
        # Reading prose is slow, so only a shortlist is ranked by it.
        length = max(top, 10) * (4 if kind == "bridge" else 2)
        shortlist = map(reread, islice(_varied(miners[kind](), causal, vectors, length), length))
        ranked = sorted(shortlist, key=lambda candidate: -candidate.score)
        chosen = list(islice(_varied(ranked, causal, vectors, top), top))
        if len(chosen) < top:  # A small run cannot fill the list with so much variety.
            chosen = list(islice(_varied(ranked, causal, vectors, 2 * top), top))
        for candidate in chosen:
            found.append(_describe(kind, candidate, [link(arrow) for arrow in candidate.arrows]))
    _check_links(run, [step for hypothesis in found for step in hypothesis["chain"]], papers)
    for hypothesis in found:
        chain = hypothesis["chain"]
        hypothesis["weakest_link"] = min(range(len(chain)), key=lambda at: _firmness(chain[at]))
        for name in ("write_up", "mark"):
            hypothesis[name] = run.store.result(name, hypothesis["id"])
    return found


def _firmness(link: dict[str, Any]) -> tuple[float, ...]:
    standing = _STANDING[link["evidence"]["status"]]
    return standing, len(link["traces"]), _wording(link), abs(link["sign"])


def _wording(link: dict[str, Any]) -> float:
    return max(_WORDING[source["bearing"]] for source in link["evidence"]["sentences"])


def _varied(
    candidates: Iterable[Candidate], causal: CausalGraph, vectors: Vectors, top: int
) -> Iterator[Candidate]:
    """No link twice, no concept in more than a fifth of the list, and no near-duplicates."""
    arrows: set[int] = set()
    uses: Counter[int] = Counter()
    chosen: list[Vectors] = []
    most = max(2, top // 5)
    for candidate in candidates:
        if not arrows.isdisjoint(candidate.arrows):
            continue
        places = list(
            {
                int(ends[arrow])
                for ends in (causal.cause, causal.effect)
                for arrow in candidate.arrows
            }
        )
        if any(uses[place] >= most for place in places):
            continue
        own = vectors[places]
        if any(np.min((own @ earlier.T).max(axis=1)) >= PAPER_THRESHOLD for earlier in chosen):
            continue
        arrows.update(candidate.arrows)
        uses.update(places)
        chosen.append(own)
        yield candidate


def _describe(kind: Kind, candidate: Candidate, chain: list[dict[str, Any]]) -> Hypothesis:
    sign = math.prod(link["sign"] for link in chain) if kind in ("bridge", "loop") else 0
    first, last = chain[0], chain[-1]

    def through(links: list[dict[str, Any]]) -> str:
        middles = " and ".join(link["target"] for link in links[:-1])
        return f"through {middles}" if middles else "directly"

    if kind == "bridge":
        claim = f"{_SIGN_VERBS[sign]} {last['target']}, {through(chain)}"
    elif kind == "conflict" and len(chain) == 2:
        claim = f"both raise and lower {last['target']}"
    elif kind == "conflict":
        up, down = chain[: candidate.first_path], chain[candidate.first_path :]
        claim = f"raise {last['target']} {through(up)}, but lower it {through(down)}"
    elif kind == "tradeoff":
        claim = f"raise {first['target']} but lower {last['target']}"
    else:
        claim = f"be {'reinforced' if sign > 0 else 'balanced'} by feedback, {through(chain)}"
    identity = repr((kind, sorted(_key(link) for link in chain)))
    return {
        "id": hashlib.sha256(identity.encode()).hexdigest()[:10],
        "kind": kind,
        "statement": capitalised(f"{first['source']} may {claim}."),
        "score": round(candidate.score, 4),
        "sign": sign,
        "surprise": candidate.surprise and round(candidate.surprise, 2),
        "chain": chain,
    }


def _link(arrow: int, causal: CausalGraph, sources: Sources) -> dict[str, Any]:
    concepts, sign = causal.graph.concepts, int(causal.sign[arrow])
    main = max(causal.links[arrow], key=lambda link: len(link.traces))
    stated = {number: link for link in causal.links[arrow] for number in link.traces}
    worded = not main.meaning.backwards and main.relation[:1].isalpha()
    return {
        "source": concepts[causal.cause[arrow]].label,
        "relation": main.relation.replace("_", " ") if worded else f"{_SIGN_VERBS[sign]}s",
        "target": concepts[causal.effect[arrow]].label,
        "sign": sign,
        "traces": causal.traces[arrow],
        "evidence": {
            "sentences": [
                sources.sentence(stated[n], n) for n in sorted(stated)[:_SENTENCES_A_LINK]
            ]
        },
    }


def _key(link: dict[str, Any]) -> str:
    return f"{link['source']}\n{link['sign']}\n{link['target']}"


def _check_links(run: Run, links: list[dict[str, Any]], papers: PathLike | None) -> None:
    if papers:
        from hypograph.hypotheses.verification import check_link
        from hypograph.papers.library import Library

        library = Library(papers, run.embedder)
        for key, link in {_key(link): link for link in links}.items():
            verdict = check_link(library, link["source"], link["sign"], link["target"])
            run.store.keep_result("verdict", key, verdict)
    for link in links:
        status, quotes = run.store.result("verdict", _key(link)) or ("unchecked", [])
        link["evidence"] |= {"status": status, "quotes": quotes}
