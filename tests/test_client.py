import json

import pytest
from fake_server import Answer, FakeServer, trace_text
from helpers import cli

import hypograph
from hypograph import Settings
from hypograph.blocking import wait_for
from hypograph.errors import CallError, InputError, ModelError
from hypograph.models import client, hub
from hypograph.models.connect import connect

TRACE = trace_text(("porosity", "decreases", "strength"))
THINKING, ANSWER = TRACE.removeprefix("<think>\n").split("\n</think>\n")
streaming = pytest.mark.parametrize("on_text", [None, lambda text: None], ids=["whole", "streamed"])


def refusal(status, message="no", param=None, **headers):
    return Answer(
        status=status,
        raw=json.dumps({"error": {"message": message, "param": param}}),
        headers=headers,
    )


def in_turn(*answers):
    remaining = iter(answers)
    return lambda body: next(remaining)


@streaming
@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_moved_think_text_gives_the_same_trace(server, served, field, on_text):
    server.reply = lambda body: Answer(ANSWER, {field: THINKING})
    assert hypograph.ask("Why?", on_text=on_text, settings=served()).raw_output == TRACE


@pytest.mark.parametrize("finish", ["stop", "length"])
def test_an_empty_reply_is_a_named_failure(server, served, finish):
    server.reply = lambda body: Answer(None, finish=finish, usage=(10, 8000))
    with pytest.raises(CallError, match="empty reply"):
        hypograph.ask("Why?", settings=served())


def test_a_silent_cut_names_the_context_size(server, served):
    server.reply = lambda body: Answer(TRACE[:200], finish="length", usage=(96, 4000))
    with pytest.raises(CallError, match="context size, about 4,096"):
        hypograph.ask("Why?", settings=served())
    server.reply = lambda body: Answer(TRACE, usage=(2048, 100))
    with pytest.raises(CallError, match=r"prompt was cut .* 2,048"):
        hypograph.ask("Why is it so? " * 3000, settings=served())


def test_refused_parameters_are_adapted_once_and_recorded(server, served):
    def reply(body):
        refused = [name for name in ("max_tokens", "temperature", "top_p") if name in body]
        return refusal(400, "Unsupported", refused[0]) if refused else TRACE

    server.reply = reply
    hypograph.ideate("foams", "run", iterations=3, settings=served(top_p=0.9, concurrency=1))
    assert len(server.bodies) == 3 + 3
    assert server.bodies[0]["max_tokens"] == server.bodies[-1]["max_completion_tokens"] == 8000
    assert len(hypograph.Run("run").trace(3).notes) == 3


@pytest.mark.parametrize("usage", [None, (0, 0)])
def test_a_token_budget_holds_without_usage(server, served, usage):
    server.reply = lambda body: Answer(TRACE, usage=usage)
    summary = hypograph.ideate(
        "foams", "run", tokens=1000, iterations=100, settings=served(concurrency=8)
    )
    assert summary.stopped_by == "tokens"
    assert 1000 <= summary.tokens < 1300


def test_retries_are_bounded(server, served):
    soon = {"Retry-After": "0.01"}
    server.reply = in_turn(refusal(429, **soon), refusal(503), TRACE)
    assert hypograph.ask("Why?", settings=served()).answer == ANSWER
    server.reply, server.bodies[:] = lambda body: refusal(500, **soon), []
    with pytest.raises(CallError, match="500"):
        hypograph.ask("Why?", settings=served())
    assert len(server.bodies) == client.RETRIES + 1


@streaming
@pytest.mark.parametrize(
    "garbage", ["<html>", "[]", '{"choices": []}', '{"choices": [{"message": {"content": 5}}]}']
)
def test_garbage_is_retried_then_named(server, served, garbage, on_text):
    server.reply = lambda body: Answer(raw=garbage)
    with pytest.raises(CallError, match="OpenAI-compatible"):
        hypograph.ask("Why?", on_text=on_text, settings=served())


def test_a_dropped_stream_is_asked_again(server, served):
    server.reply = in_turn(Answer(TRACE[:90], finish=None), TRACE)
    assert hypograph.ask("Why?", on_text=lambda text: None, settings=served()).raw_output == TRACE


def test_a_server_that_hangs_or_goes_away_is_named(server, served, monkeypatch):
    monkeypatch.setattr(client, "RETRIES", 0)
    server.delay = 1
    with pytest.raises(CallError, match="in time"):
        hypograph.ask("Why?", settings=served(timeout=0.1))
    with FakeServer() as gone:
        pass
    with pytest.raises(ModelError, match="Cannot reach"):
        hypograph.ask("Why?", settings=served(base_url=gone.url))


def test_several_servers_share_the_load_and_cover_for_each_other(server, served, monkeypatch):
    monkeypatch.setattr(client, "RETRIES", 0)
    with FakeServer() as gone:
        pass
    server.delay = 0.05
    with FakeServer(delay=0.05) as other:
        urls = f"{gone.url},{server.url},{other.url}"
        hypograph.ideate("foams", "run", iterations=20, settings=served(base_url=urls))
    assert len(server.bodies) + len(other.bodies) == 20
    assert min(len(server.bodies), len(other.bodies)) >= 5


def test_a_key_goes_only_to_its_own_host_and_is_never_kept(server, served, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-openai")
    hypograph.ask("Why?", settings=served())
    monkeypatch.setenv("HYPOGRAPH_API_KEY", "sesame-1234")
    with FakeServer() as other:
        settings = served(questioner_base_url=other.url)
        hypograph.ideate("foams", "run", strategy="converse", iterations=1, settings=settings)
    assert (server.keys, other.keys) == (["Bearer none", "Bearer sesame-1234"], ["Bearer none"])
    assert not any(b"sesame" in file.read_bytes() for file in (tmp_path / "run").iterdir())
    server.reply = lambda body: refusal(400, "bad sesame-1234")
    assert "sesame" not in cli("ask", "Why?", "--base-url", server.url, ok=False).stderr


def test_the_default_falls_back_in_one_line_and_a_named_model_never_does(monkeypatch, capsys):
    asked = []

    def refuse(name, quantization):
        asked.append(name)
        raise hub.HubRefusal(name)

    async def open_model(settings):
        async with connect(settings):
            pass

    monkeypatch.setattr("hypograph.models.convert.gguf_for", refuse)
    for settings in (Settings(), Settings(model="graph-1.7b")):
        with pytest.raises(hub.HubRefusal):
            wait_for(open_model(settings))
    assert asked == [hub.DEFAULT_MODEL, hub.FALLBACK_MODEL, hub.DEFAULT_MODEL]
    assert capsys.readouterr().err.count("\n") == 1


def test_settings_come_from_flags_then_environment_then_file(tmp_path, monkeypatch):
    file = tmp_path / "hypograph.toml"
    file.write_bytes(
        b'\xef\xbb\xbfmodel = "file"\r\n\r\nMode = "Guided"\r\nmax-tokens = 5\r\nseed = 1\r\n'
    )
    monkeypatch.setenv("HYPOGRAPH_MODEL", "environment")
    monkeypatch.setenv("HYPOGRAPH_SEED", "2")
    loaded = Settings.load(seed=3, model=None)
    assert (loaded.model, loaded.mode, loaded.max_tokens, loaded.seed) == (
        "environment",
        "guided",
        5,
        3,
    )
    for text, hint in (
        ('temprature = "x"', "Did you mean temperature"),
        ('api_key = "x"', "environment"),
        ("model x", "TOML"),
    ):
        file.write_text(text)
        with pytest.raises(InputError, match=hint):
            Settings.load()
