import pytest
from fake_server import trace_for
from helpers import SMALL, write_rows

import hypograph

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")


def test_spans_cover_their_text_and_nothing_of_the_prompt():
    from hypograph.analysis.residual import encode

    tokenizer, text = transformers.AutoTokenizer.from_pretrained(SMALL), trace_for("Why?")
    example = encode(tokenizer, "Why?", text)
    said = {
        name: tokenizer.decode(example.ids[span]).strip() for name, span in example.spans.items()
    }
    assert (
        said["synthesis"] == "The chain explains the outcome."
        and said["answer"] == "So it follows."
    )
    assert said["thinking"].startswith("<brainstorm>") and said["thinking"].endswith("</think>")
    assert encode(tokenizer, "Why?", "Only an answer.") is None


@pytest.mark.parametrize("architecture", ["llama", "qwen3", "gpt_neox"])
def test_every_analysis_runs_and_agrees_with_transformers(
    tiny_model, tmp_path, monkeypatch, architecture
):
    from hypograph.analysis.residual import Residual, encode

    monkeypatch.setattr("hypograph.models.causal_lm.has_fast_bfloat16", lambda: False)
    folder = tiny_model(
        architecture,
        initializer_range=0.2,
        **({"head_dim": 16} if architecture == "gpt_neox" else {}),
    )
    rows = [{"question": f"Why {n}?", "raw_output": trace_for(str(n))} for n in range(4)]
    result = hypograph.analyze_hidden(
        write_rows(tmp_path / "in.jsonl", rows), folder, "out", patch=4
    )

    model, tokenizer = (
        transformers.AutoModelForCausalLM.from_pretrained(folder),
        transformers.AutoTokenizer.from_pretrained(folder),
    )
    distances = []
    for row in rows:
        example = encode(tokenizer, *row.values())
        output = model(example.ids[None], output_hidden_states=True)
        means = [
            output.hidden_states[1][0, example.spans[name]].mean(0)
            for name in ("thinking", "answer")
        ]
        distances.append(1 - torch.cosine_similarity(*means, dim=0).item())
    residual = Residual(model)
    torch.testing.assert_close(
        residual.logits(residual.run(example.ids, lambda *_: None)),
        output.logits[0],
        atol=1e-4,
        rtol=0,
    )
    (found,) = [
        row["mean"]
        for row in result["divergence"]
        if (row["span"], row["layer"]) == ("thinking", 1)
    ]
    assert found == pytest.approx(sum(distances) / 4, abs=1e-5)

    patching = result["patching"]
    assert (
        patching["own_patch_changes_logits_by"]
        == patching["full_patch_misses_clean_logits_by"]
        == 0
    )
    recovery = {(row["patched"], row["layer"]): row["mean"] for row in patching["recovery"]}
    assert (recovery["thinking", 0], recovery["synthesis", 2]) == pytest.approx((1, 0), abs=1e-4)
    assert result["probes"][0]["auroc"] > 0.9 and (tmp_path / "out" / "hidden.png").exists()
