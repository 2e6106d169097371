import os

import pytest
from fake_server import FakeServer
from helpers import PAPER, SMALL

import hypograph


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test sees the user's settings, keys or caches."""
    for name in list(os.environ):
        if name.startswith(("HYPOGRAPH_", "OPENAI_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HYPOGRAPH_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server():
    with FakeServer() as running:
        yield running


@pytest.fixture
def served(server):
    def settings(**changes):
        return hypograph.Settings(
            **{"base_url": server.url, "model": "fake", "mode": "native"} | changes
        )

    return settings


@pytest.fixture(scope="session")
def real_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("real") / "run"
    files = (PAPER / f"graph_{size}.jsonl" for size in ("8b", "3b"))
    return folder, [hypograph.import_file(file, folder) for file in files]


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Makes a folder with a random two-layer model and SmolLM2's tokenizer."""
    torch = pytest.importorskip("torch")
    import transformers

    def make(architecture="llama", vocabulary=None, **changes):
        folder = tmp_path_factory.mktemp(architecture)
        tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL)
        if vocabulary:
            tokenizer = tokenizer.train_new_from_iterator(["Why does it hold?"], vocabulary)
        shape = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
        shape |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 32}
        shape |= {"vocab_size": len(tokenizer), "bos_token_id": 1, "eos_token_id": 2}
        config = transformers.AutoConfig.for_model(architecture, **shape | changes)
        torch.manual_seed(0)
        transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return folder

    return make
