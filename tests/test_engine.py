import json
import shutil
import urllib.error
import urllib.request

import numpy as np
import pytest
from helpers import SMALL, cli

import hypograph
from hypograph.errors import ModelError
from hypograph.models import convert
from hypograph.models.embedder import load_embedder
from hypograph.models.engine import Engine, EngineShape

TEXT = (
    "Nacre's 95% CaCO₃ tablets slide by 1234 nm,  and so\n\nthe crack (β-phase) is deflected. " * 3
)
LLAMA_3_ROPE = {
    "rope_type": "llama3", "rope_theta": 500_000.0, "factor": 32.0, "low_freq_factor": 1.0,
    "high_freq_factor": 4.0, "original_max_position_embeddings": 32,
}  # fmt: skip


def post(engine, path, body, key=None):
    headers = {"Authorization": f"Bearer {key or engine.key}", "Content-Type": "application/json"}
    request = urllib.request.Request(
        engine.server.listening_address + path, json.dumps(body).encode(), headers
    )
    return json.load(urllib.request.urlopen(request))


def worst_distance(source, model, quantization):
    """The largest total variation between llama.cpp's and transformers' next tokens."""
    import torch
    import transformers

    ids = transformers.AutoTokenizer.from_pretrained(SMALL)(TEXT)["input_ids"]
    engine = Engine(EngineShape(convert.gguf_for(str(source), quantization), 1, 512))
    assert post(engine, "/tokenize", {"content": TEXT})["tokens"] == ids
    with torch.no_grad():
        expected = model(torch.tensor([ids])).logits[0].softmax(-1).numpy()
    distances = []
    for end in (6, 20, len(ids) - 3):
        reply = post(
            engine,
            "/completion",
            {"prompt": ids[:end], "n_predict": 1, "n_probs": 2000, "temperature": 0},
        )
        top = reply["completion_probabilities"][0]["top_logprobs"]
        assert expected[end - 1][[t["id"] for t in top]].sum() > 0.5
        distances.append(
            sum(abs(np.exp(t["logprob"]) - expected[end - 1][t["id"]]) for t in top) / 2
        )
    return max(distances)


def load(source):
    transformers = pytest.importorskip("transformers")
    return transformers.AutoModelForCausalLM.from_pretrained(source, dtype="float32")


@pytest.mark.parametrize(("quantization", "bound"), [("f32", 0.005), ("q8", 0.08)])
def test_converted_smollm_matches_transformers(quantization, bound):
    assert worst_distance(SMALL, load(SMALL), quantization) < bound


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [("llama", {"rope_parameters": LLAMA_3_ROPE, "tie_word_embeddings": True}), ("qwen3", {})],
)
def test_converted_tiny_models_match_transformers(tiny_model, architecture, changes):
    # Large weights make the output depend on attention, and so on the rotation.
    folder = tiny_model(architecture, initializer_range=0.4, **changes)
    assert worst_distance(folder, load(folder), "f32") < 0.03


def test_an_adapter_is_merged_as_peft_merges_it(tiny_model, tmp_path):
    import peft

    folder = tiny_model(initializer_range=0.4)
    config = peft.LoraConfig(
        r=4, lora_alpha=16, target_modules="all-linear", init_lora_weights=False
    )
    adapted = peft.get_peft_model(load(folder), config)
    adapted.save_pretrained(tmp_path / "adapter")
    assert worst_distance(tmp_path / "adapter", adapted, "f32") < 0.03


def test_the_engine_needs_its_key_and_has_no_page(tiny_model):
    engine = Engine(EngineShape(convert.gguf_for(str(tiny_model()), "q4"), 1, 256))
    assert engine.address.startswith("http://127.0.0.1:")
    with pytest.raises(urllib.error.HTTPError, match="401"):
        post(engine, "/completion", {"prompt": "a"}, key="wrong")
    with pytest.raises(urllib.error.HTTPError):
        urllib.request.urlopen(engine.server.listening_address)


def test_conversion_is_cached_atomically_and_mended(tiny_model, monkeypatch, tmp_path):
    folder = str(tiny_model())
    with monkeypatch.context() as patched:
        patched.setattr(convert, "_encode", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            convert.gguf_for(folder, "q8")
    assert not list((tmp_path / "cache").rglob("*.gguf"))
    made = convert.gguf_for(folder, "q8")
    whole, stamp = made.read_bytes(), made.stat().st_mtime_ns
    assert convert.gguf_for(folder, "q8").stat().st_mtime_ns == stamp
    for damaged in (whole[:1000], bytes(len(whole))):
        made.write_bytes(damaged)
        assert convert.gguf_for(folder, "q8").read_bytes() == whole


def test_unusable_models_name_the_way_out(tiny_model, tmp_path):
    other = shutil.copytree(tiny_model(), tmp_path / "other")
    (other / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(ModelError, match=r"gpt2 architecture.*GGUF.*--base-url"):
        convert.gguf_for(str(other), "q8")
    (tmp_path / "bad.gguf").write_text("not a model")
    assert "cannot load" in cli("ask", "Why?", "--model", "bad.gguf", ok=False).stderr


def test_a_real_small_model_writes_a_guided_trace():
    trace = hypograph.ask(
        "Why does porosity weaken a ceramic?", settings=hypograph.Settings(model=SMALL, seed=0)
    )
    graph = hypograph.trace.read_strictly(trace.raw_output).graph
    assert trace.mode == "guided" and trace.answer and all(trace.phases.values())
    assert {end for s, _, t in graph.edges for end in (s, t)} == {node.id for node in graph.nodes}


def test_embeddings_match_sentence_transformers():
    library = pytest.importorskip("sentence_transformers")
    texts = ["β-sheet", "grain size", TEXT, TEXT * 9, "grain size"]
    expected = library.SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2").encode(texts)
    assert load_embedder().embed(texts) == pytest.approx(expected, abs=1e-5)


def test_entailment_matches_transformers():
    transformers = pytest.importorskip("transformers")
    from hypograph.models.entailment import ENTAILMENT_MODEL, load_entailment

    pair = {"text": "Pores may weaken the foam.", "text_pair": "Porosity decreases strength."}
    expected = transformers.pipeline("text-classification", ENTAILMENT_MODEL)(pair, top_k=None)
    found = load_entailment().probabilities(*pair.values())
    assert found == pytest.approx({row["label"]: row["score"] for row in expected}, abs=1e-4)
