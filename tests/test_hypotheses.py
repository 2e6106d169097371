import itertools
import json
import math
import random

import numpy as np
import pytest
from fake_server import LABELS, trace_text
from helpers import CASES, DATA, cli, make_run, needs_data, read_rows

import hypograph
from hypograph.hypotheses.causal import CausalGraph
from hypograph.hypotheses.mining import Miner
from hypograph.hypotheses.verification import check_link, judge_sentence
from hypograph.hypotheses.write_up import foreign_claims
from hypograph.models.embedder import load_embedder
from hypograph.papers.documents import read_pages
from hypograph.papers.library import Library

BACKGROUND = [[(a, "increases", b)] for a, b in zip(LABELS[:24:2], LABELS[1:24:2], strict=True)]
BRIDGE = [
    [("monsoon rainfall", "increases", "binder swelling")],
    [("battery lifetime", "is reduced by", "binder swelling")],
]


def find(tmp_path, kind, *traces, **options):
    return hypograph.find_hypotheses(
        make_run(tmp_path / "run", *traces, *BACKGROUND), kinds=[kind], **options
    )


def links(hypothesis):
    return [
        (link["source"], link["sign"], link["target"], link["traces"])
        for link in hypothesis["chain"]
    ]


def test_a_planted_bridge_is_found_with_its_sign_sources_and_weakest_link(tmp_path):
    (bridge,) = find(tmp_path, "bridge", *BRIDGE, BRIDGE[0])
    assert links(bridge) == [
        ("monsoon rainfall", 1, "binder swelling", [1, 3]),
        ("binder swelling", -1, "battery lifetime", [2]),
    ]
    assert (bridge["sign"], bridge["weakest_link"]) == (-1, 1)
    assert (
        bridge["chain"][0]["evidence"]["sentences"][0]["sentence"]
        == "monsoon rainfall increases binder swelling."
    )
    assert hypograph.Run("run").store.result("hypotheses", "latest") == [bridge]


def test_a_chain_that_one_answer_stated_or_that_runs_through_a_generic_word_is_no_bridge(tmp_path):
    generic = [
        [("violin varnish", "increases", "performance")],
        [("performance", "increases", "tariff revenue")],
    ]
    assert find(tmp_path, "bridge", *BRIDGE, BRIDGE[0] + BRIDGE[1], *generic) == []


def test_planted_conflicts_tradeoffs_and_loops_are_found(tmp_path):
    traces = [
        [
            ("porosity", "increases", "damping"),
            ("heating", "increases", "yield"),
            ("wear", "increases", "debris"),
        ],
        [
            ("porosity", "reduces", "damping"),
            ("heating", "causes", "sintering"),
            ("debris", "promotes", "wear"),
        ],
        [
            ("sintering", "lowers", "yield"),
            ("curing", "raises", "stiffness"),
            ("curing", "lowers", "ductility"),
        ],
    ]
    found = hypograph.find_hypotheses(make_run(tmp_path / "run", *traces))
    assert {h["statement"] for h in found if h["kind"] != "bridge"} == {
        "Porosity may both raise and lower damping.",
        "Heating may raise yield directly, but lower it through sintering.",
        "Curing may raise stiffness but lower ductility.",
        "Wear may be reinforced by feedback, through debris.",
    }


@pytest.mark.parametrize("seed", range(3))
def test_the_bridges_are_those_of_brute_force(tmp_path, seed):
    chance = random.Random(seed)
    names = chance.sample(LABELS, 22)
    traces = [
        [(a, chance.choice(["raises", "lowers"]), b)]
        for a, b in (chance.sample(names, 2) for _ in range(34))
    ]
    run = hypograph.Run(make_run(tmp_path / "run", *traces))
    graph = run.graph()
    causal, vectors = CausalGraph.of(graph), run.vectors(graph)
    cosines = vectors @ vectors.T
    all_pairs = cosines[np.triu_indices(len(vectors), 1)]
    expected = set()
    for path in itertools.chain(
        *(itertools.permutations(range(len(causal.cause)), n) for n in (2, 3))
    ):
        if all(causal.effect[a] == causal.cause[b] for a, b in itertools.pairwise(path)):
            nodes = [causal.cause[path[0]], *causal.effect[list(path)]]
            apart = not set(graph.concepts[nodes[0]].traces) & set(graph.concepts[nodes[-1]].traces)
            if (
                len(set(nodes)) == len(nodes)
                and apart
                and cosines[nodes[0], nodes[-1]] < all_pairs.mean() - all_pairs.std()
            ):
                expected.add(path)
    assert (
        expected
        and {candidate.arrows for candidate in Miner(causal, vectors).bridges()} == expected
    )
    for loop in hypograph.find_hypotheses(run.folder, kinds=["loop"]):
        chain = loop["chain"]
        assert [link["target"] for link in chain] == [
            link["source"] for link in chain[1:] + chain[:1]
        ]
        assert loop["sign"] == math.prod(link["sign"] for link in chain)


def test_supported_verdicts_are_right_and_most_support_is_found():
    cases = read_rows(CASES / "links.jsonl") + read_rows(CASES / "links-fresh.jsonl")
    said = [
        case["label"]
        for case in cases
        if judge_sentence(case["passage"], case["cause"], case["sign"], case["effect"])
        == "supported"
    ]
    assert said.count("supported") >= 0.9 * len(said)
    assert said.count("supported") >= 0.7 * sum(case["label"] == "supported" for case in cases)


def test_papers_mark_each_link_and_bad_files_are_skipped(tmp_path, capsys):
    import pypdfium2

    papers = tmp_path / "papers"
    papers.mkdir()
    (papers / "a.txt").write_text(
        "We logged binder swelling and battery lifetime.\fHeavy monsoon rainfall "
        "increases\nbinder swelling."
    )
    (papers / "broken.pdf").write_text("not a PDF")
    scan = pypdfium2.PdfDocument.new()
    scan.new_page(100, 100)
    scan.save(papers / "scan.pdf")
    (bridge,) = find(tmp_path, "bridge", *BRIDGE, papers=papers)
    first, second = (link["evidence"] for link in bridge["chain"])
    assert (first["status"], second["status"], bridge["weakest_link"]) == (
        "supported",
        "model-only",
        1,
    )
    assert first["quotes"] == [
        {
            "verdict": "supported",
            "file": "a.txt",
            "page": 2,
            "quote": "Heavy monsoon rainfall increases binder swelling.",
        }
    ]
    said = capsys.readouterr().err
    assert "broken.pdf is damaged" in said and "scan.pdf has no text" in said
    (papers / "b.md").write_text("# Results\nBinder swelling increases battery lifetime.")
    assert "Contradicted by b.md, page 1" in cli("hypotheses", "run", "--papers", papers).stdout


def test_ask_reads_the_relevant_passage_and_records_it(server, served, tmp_path):
    (tmp_path / "a.md").write_text("Binders swell in humid air.\fViolins are made of spruce wood.")
    trace = hypograph.ask("Why do binders swell?", papers="a.md", settings=served())
    assert trace.passages == [{"file": "a.md", "page": 1, "text": "Binders swell in humid air."}]
    assert "humid air" in server.questions()[0] and trace.question == "Why do binders swell?"


@needs_data
def test_a_real_pdf_reads_as_plain_sentences():
    pages = read_pages(DATA / "papers" / "molecular-explanations.pdf")
    assert len(pages) == 41 and not set("ﬁﬂ\ufffe\x02\r") & set("".join(pages))


@needs_data
def test_a_real_pdf_supports_only_what_it_states():
    stated = [
        ("heteroatoms", 1, "solubility"),
        ("hydrogen bond acceptors", 1, "solubility"),
        ("substructures", 0, "prediction"),
        ("adversarial training", 1, "model robustness"),
        ("accuracy", 0, "correctness"),
        ("ring structures", -1, "solubility"),
    ]
    unstated = [
        ("solubility", 1, "heteroatoms"),
        ("heteroatoms", -1, "solubility"),
        ("correctness", 0, "accuracy"),
        ("polarity", 0, "solubility"),
        ("deep learning", 1, "interpretability"),
        ("toxicity", 1, "carcinogenicity"),
        ("actionability", 1, "faithfulness"),
        ("model robustness", 1, "adversarial examples"),
        ("hydrogen bond donors", -1, "substructure attributions"),
    ]
    file = DATA / "papers" / "molecular-explanations.pdf"
    library, pages = Library(file, load_embedder()), read_pages(file)
    verdicts = {link: check_link(library, *link) for link in stated + unstated}
    supported = {link for link, (status, _) in verdicts.items() if status == "supported"}
    assert supported <= set(stated) and len(supported) >= 3, supported
    assert all(
        q["quote"] in pages[q["page"] - 1] for _, quotes in verdicts.values() for q in quotes
    )


def test_a_write_up_may_use_only_the_chain(server, served, tmp_path):
    def writing(mechanism):
        fields = {
            "mechanism": mechanism,
            "prediction": "Monsoon rainfall reduces battery lifetime.",
            "vary": "Rain",
            "measure": "Cycles",
        }
        server.reply = lambda body: json.dumps(fields)
        return find(tmp_path, "bridge", *BRIDGE, write_ups=1, settings=served())[0]

    assert (
        "beyond the chain"
        in writing("Binder swelling increases crack density.")["write_up"]["failure"]
    )
    bridge = writing("Monsoon rainfall causes binder swelling.")
    assert bridge["write_up"]["vary"] == "Rain"
    assert foreign_claims("Monsoon rainfall increases battery lifetime.", bridge["chain"], [])


def test_markdown_and_the_terminal_get_text_as_text(server, tmp_path):
    label = "[pore](http://x) <img> \x1b[31m size"
    run = make_run(tmp_path / "run", [(label, "raises", "damping"), (label, "lowers", "strength")])
    server.reply = lambda body: trace_text(
        (label, "raises", "damping"), answer="\x1b]0;title\x07 [bold]a[/bold]"
    )
    listed, asked = (
        cli("hypotheses", run).stdout,
        cli("ask", "Why?", "--base-url", server.url, "--mode", "native").stdout,
    )
    assert r"\[pore\](http://x) \<img>" in listed
    assert "\x1b" not in listed + asked and "[bold]a[/bold]" in asked
    assert "└─ raises → damping" in asked and '"nodes"' not in asked
