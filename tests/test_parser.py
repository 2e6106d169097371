import json
import random

import pytest
from fake_server import trace_text
from helpers import CASES, read_rows

from hypograph.trace import Edge, Graph, Node, parse, read_strictly, render
from hypograph.trace.claims import read_claims
from hypograph.trace.relations import meaning
from hypograph.trace.sentences import sentences

TRACES = {case["id"]: case for case in read_rows(CASES / "traces.jsonl")}
CLEAN = TRACES["clean"]["raw_output"]


@pytest.mark.parametrize("case", TRACES.values(), ids=TRACES)
def test_awkward_traces_give_their_edges_and_answer(case):
    trace = parse(case["raw_output"], case["question"])
    expected = [[text.lower() for text in edge] for edge in case["expected_edges"]]
    assert [list(edge) for edge in trace.graph.labelled_edges()] == expected
    assert trace.answer == case["expected_answer"]


@pytest.mark.parametrize(
    "name", ["fenced-json", "trailing-comma", "nodes-as-strings", "edge-without-target"]
)
def test_a_repair_is_listed_and_hidden_from_rewards(name):
    assert parse(TRACES[name]["raw_output"]).repairs
    assert read_strictly(TRACES[name]["raw_output"]).graph is None


def test_failures_are_named():
    assert (parse(CLEAN).failure, parse(CLEAN).repairs) == (None, [])
    assert parse(TRACES["cut-off-in-graph"]["raw_output"]).failure == "cut off"
    assert parse(CLEAN, cut_off=True).failure == "cut off"
    assert parse("Just an answer.").failure == "no graph"
    assert parse(CLEAN.removesuffix("Refine the grains.")).failure == "no answer"


def test_no_prefix_of_a_trace_invents_an_edge():
    whole = set(parse(CLEAN).graph.edges)
    for end in range(CLEAN.index("</think>")):
        trace = parse(CLEAN[:end])
        assert set(trace.graph.edges) in (set(), whole)
        assert trace.failure


def test_rendering_then_parsing_is_lossless():
    chance = random.Random(0)
    words = [
        "pore",
        'say "x"',
        "<b>",
        "</graph_json>",
        "β-sheet",
        "a<b",
        "50%",
        "naïve",
        "back\\slash",
    ]
    for _ in range(200):
        labels = list({f"{chance.choice(words)} {chance.choice(words)} size" for _ in range(5)})
        edges = list(
            {Edge(chance.choice(labels), "raises", chance.choice(labels)) for _ in range(6)}
        )
        graph = Graph([Node(label, label) for label in labels], edges)
        text = render(
            dict.fromkeys(("brainstorm", "graph", "patterns", "synthesis"), "So."), graph, "Yes."
        )
        assert read_strictly(text).graph == graph
        assert (parse(text).graph.edges, parse(text).answer) == (edges, "Yes.")


def test_mangled_traces_never_crash_and_always_declare_their_ends():
    chance = random.Random(1)
    sources = [case["raw_output"] for case in TRACES.values()]
    noise = [
        "<graph>",
        "</think>",
        '"',
        "\\",
        "{",
        "[",
        "]",
        "(",
        ")",
        "\x00",
        "\\ud800",
        "null",
        "_",
        " T ",
        ",",
        "$",
    ]
    for _ in range(3000):
        text = chance.choice(sources)
        for _ in range(chance.randint(1, 6)):
            at = chance.randrange(len(text) + 1)
            text = text[:at] + chance.choice(noise) + text[at + chance.choice([0, 1, 30]) :]
        trace = parse(text, "Why (T)?")
        read_strictly(text)
        ids = {node.id for node in trace.graph.nodes}
        assert all({source, target} <= ids for source, _, target in trace.graph.edges)
        assert all(node.label for node in trace.graph.nodes)
        json.dumps(trace.to_dict(), ensure_ascii=False).encode()


@pytest.mark.parametrize(
    "block", ["[" * 20_000, '{"nodes":' * 5000 + "}", "{" + " " * 2_000_000 + "}"], ids=len
)
def test_a_deep_or_huge_graph_is_a_named_failure(block):
    text = f"<think><graph_json>{block}</graph_json></think>Yes."
    assert parse(text).failure == "unreadable graph"
    assert read_strictly(text).graph is None


def label_of(symbol, prose, question=""):
    text = trace_text((symbol, "raises", "toughness")).replace(
        "<graph>\n", f"<graph>\n{prose}\nRelations: "
    )
    return parse(text, question).graph.nodes[0].label


@pytest.mark.parametrize(
    ("symbol", "prose", "name"),
    [
        ("T", "Entities: Throughput (T), Space (S).", "throughput"),
        ("m", "Entities: m (mineral fraction), c (cure).", "mineral fraction"),
        ("T", "- T: annealing temperature", "annealing temperature"),
        ("sigma_y", r"Entities: Yield Stress ($\sigma_y$).", "yield stress"),
        ("p", "Entities: Rewiring Parameter p, Flow Stress.", "rewiring parameter"),
        ("LSF", "Entities: Local Sequence Features, Fold Topology.", "local sequence features"),
        ("CNT alignment", "We use carbon nanotubes (CNT) here.", "carbon nanotubes alignment"),
        ("Throughput (T)", "", "throughput"),
        ("R", "Entities: Membrane (R, h, E).", "R"),
        ("B", "A → B (weak effect)", "B"),
        ("GCN", "Entities: GCN (averages neighbors).", "GCN"),
        ("T*", "Entities: Temperature (T), Toughness Peak (T*).", "toughness peak"),
    ],
)
def test_symbols_take_the_name_that_their_trace_gives(symbol, prose, name):
    assert label_of(symbol, prose) == name


def test_a_symbol_may_be_defined_in_the_question():
    assert label_of("φ", "", "How does the filler fraction (φ) matter?") == "filler fraction"
    assert (
        label_of("h", "", "Take a film with platelet thickness h, and load it.")
        == "platelet thickness"
    )


@pytest.mark.parametrize(
    ("relation", "sign", "backwards"),
    [
        ("increases", 1, False), ("leads_to", 1, False), ("↑", 1, False), ("↓", -1, False),
        ("→", 0, False), ("Suppresses", -1, False), ("depends on", 0, True),
        ("reducedBy", -1, True),
        ("is driven by", 1, True), ("controlled by", 0, True), ("decreases with", -1, True),
        ("does not improve", 0, False), ("leads to reduced", -1, False), ("requires", 1, True),
        ("first increases then decreases", 0, False), ("inversely proportional to", -1, False),
    ],
)  # fmt: skip
def test_relations_have_a_sign_and_a_direction(relation, sign, backwards):
    assert meaning(relation)[:2] == (sign, backwards)


@pytest.mark.parametrize(
    ("sentence", "claims"),
    [
        ("Porosity reduces strength.", [(0, 1, -1)]),
        ("Lower porosity leads to higher strength.", [(0, 1, -1)]),
        ("Strength is reduced by porosity.", [(0, 1, -1)]),
        ("As porosity decreases, strength increases.", [(0, 1, -1)]),
        ("Porosity lowers strength, which reduces service life.", [(0, 1, -1), (1, 2, 1)]),
        ("Porosity lowers strength and service life.", [(0, 1, -1), (0, 2, -1)]),
        ("Porosity can either increase or reduce strength.", [(0, 1, 0)]),
        ("Resistance to porosity increases strength.", [(0, 1, -1)]),
        ("We used a porosity limiting strength test.", []),
        ("A film keeps porosity from spreading and reducing strength.", []),
        ("Strength is increased by the fact that porosity is closed.", []),
        ("As porosity increases, the strength of the part also falls.", [(0, 1, -1)]),
        ("As porosity rises, strength and service life decline.", [(0, 1, -1), (0, 2, -1)]),
        ("As porosity increases, strength does not increase.", []),
        ("As porosity is reduced, strength improves.", [(0, 1, -1)]),
        ("As porosity increases, strength reduces service life.", [(1, 2, -1)]),
        ("Porosity causes the strength to drop.", [(0, 1, -1)]),
        ("Porosity weakens the part, leading to lower service life.", [(0, 2, -1)]),
        ("Porosity causes the degradation of strength.", [(0, 1, -1)]),
        ("We measured porosity and strength.", []),
        ("Does porosity reduce strength?", []),
    ],
)
def test_sentences_state_signed_links(sentence, claims):
    assert [
        claim[:3] for claim in read_claims(sentence, ["porosity", "strength", "service life"])
    ] == claims


def test_sentences_survive_abbreviations_and_numbers():
    text = "It is 1.5 nm, e.g. Fig. 2 shows it. Then it fails.\n2. Next one"
    assert sentences(text) == [
        "It is 1.5 nm, e.g. Fig. 2 shows it.",
        "Then it fails.",
        "2. Next one",
    ]
