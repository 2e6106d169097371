import json

import pytest
from fake_server import schema_of

import hypograph

TERMS = {"quantities": ["porosity", "grain size", "flaw size"], "outcome": "strength"}
SENTENCES = [
    "As porosity increases, flaw size increases",
    "As flaw size increases, strength decreases",
    "As grain size decreases, strength increases",
]
EDGES = {
    ("porosity", "increases", "flaw size"),
    ("flaw size", "decreases", "strength"),
    ("grain size", "decreases", "strength"),
}


@pytest.mark.parametrize(
    "written",
    [
        ". ".join(SENTENCES) + ".",
        "\n".join(f"{number}. {text}." for number, text in enumerate(SENTENCES, 1)),
        json.dumps(SENTENCES),
        json.dumps(['A "weak link" rules', *SENTENCES]),
        ". ".join(SENTENCES[:2]) + ".",
    ],
    ids=["prose", "numbered", "json", "escaped quotes", "one link to ask for"],
)
def test_edges_are_those_of_the_sentences(server, served, written):
    def reply(body):
        asked = body["messages"][-1]["content"]
        if schema_of(body):
            return json.dumps(TERMS)
        if "As grain size increases, strength" in asked:
            return "... decreases."
        return written if "Using those names" in asked else "Porosity and grain size matter."

    server.reply = reply
    shown = []
    trace = hypograph.ask("Why so weak?", on_text=shown.append, settings=served(mode="guided"))
    assert trace.phases["graph"] in "".join(shown) and "\\" not in trace.phases["graph"]
    assert set(trace.graph.labelled_edges()) == EDGES and not trace.repairs


def test_a_model_that_lists_only_symbols_is_asked_for_words(server, served):
    def reply(body):
        if not schema_of(body):
            return "As m_CC increases, a_T decreases."
        symbols = {"quantities": ["m_CC", "a_T"], "outcome": "J_t"}
        return json.dumps(TERMS if "not symbols" in body["messages"][-1]["content"] else symbols)

    server.reply = reply
    hypograph.ask("Why does it creep?", settings=served(mode="guided"))
    [asked_to_link] = [text for text in server.questions() if "As porosity increases" in text]
    assert "strength" in asked_to_link
