"""The one client, for remote servers and the embedded engine alike."""

import asyncio
import re
from dataclasses import dataclass, field
from typing import Any

import httpx2
import openai

from hypograph.errors import CallError, ModelError
from hypograph.files import well_formed
from hypograph.models.chat import OnText, Reply, Request

RETRIES = 4
_BROKEN_REPLY_ATTEMPTS = 3
_OPTIONAL = "temperature top_p top_k seed stop stream_options chat_template_kwargs".split()
# Room for thinking that a server does not let us turn off.
_THINKING_ALLOWANCE = 8000
_CONTEXT_REMEDY = (
    "Raise the server's context size (Ollama: OLLAMA_CONTEXT_LENGTH; llama.cpp: --ctx-size; "
    "vLLM: --max-model-len; the embedded engine: the context setting)."
)


@dataclass
class _Transcript:
    """Joins a reply's pieces, putting think text that the server moved back between its tags."""

    on_text: OnText | None
    pieces: list[str] = field(default_factory=list)
    in_think: bool = False
    finish: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)

    def add(self, body: dict[str, Any]) -> None:
        self.usage = body.get("usage") or self.usage
        for choice in (body.get("choices") or [])[:1]:
            message = choice.get("delta") or choice.get("message") or {}
            if thought := message.get("reasoning") or message.get("reasoning_content"):
                self._emit(thought if self.in_think else "<think>\n" + thought)
                self.in_think = True
            if content := message.get("content"):
                self._emit("\n</think>\n" + content if self.in_think else content)
                self.in_think = False
            self.finish = choice.get("finish_reason") or self.finish

    def _emit(self, text: str) -> None:
        self.pieces.append(well_formed(text))
        if self.on_text:
            self.on_text(self.pieces[-1])


class ChatClient:
    """Implements `Chat`. Calls go to whichever of the servers has the fewest in flight."""

    def __init__(
        self, name: str, keys: dict[str, str | None], timeout: float | None, embedded: bool = False
    ) -> None:
        self.name, self.source = name, ",".join(keys)
        self._secrets = [key for key in keys.values() if key]
        self._load = {
            openai.AsyncOpenAI(
                base_url=address,
                api_key=key or "none",
                timeout=httpx2.Timeout(timeout, connect=10),
                max_retries=RETRIES,
                http_client=openai.DefaultAsyncHttpxClient(
                    trust_env=not embedded, follow_redirects=False
                ),
            ): 0
            for address, key in keys.items()
        }
        self._adaptations: dict[str, str] = {}

    async def aclose(self) -> None:
        for server in self._load:
            await server.close()

    async def served_models(self) -> list[str]:
        server = next(iter(self._load))
        try:
            listing: Any = await server.get("/models", cast_to=object)
            return [str(entry["id"]) for entry in listing["data"]]
        except openai.APIStatusError as error:
            if error.status_code == 404:
                return []
            raise self._explain(error, server) from None
        except openai.APIError as error:
            raise self._explain(error, server) from None
        except (KeyError, TypeError, ValueError):
            return []

    async def complete(self, request: Request, on_text: OnText | None = None) -> Reply:
        broken = 0
        while True:
            server = min(self._load, key=self._load.__getitem__)
            body, transcript = self._body(request, bool(on_text)), _Transcript(on_text)
            self._load[server] += 1
            try:
                await self._exchange(server, body, transcript)
            except openai.APIError as error:
                if self._adapt(error, body):
                    continue
                if isinstance(error, openai.APIConnectionError) and len(self._load) > 1:
                    # A lasting handicap sends the work to the servers that still answer.
                    self._load[server] += 1000
                    if min(self._load.values()) < 1000:
                        continue
                if not transcript.pieces:
                    raise self._explain(error, server) from None
                transcript.finish = None
            except (ValueError, TypeError, AttributeError, LookupError, httpx2.HTTPError):
                transcript.finish = None
            finally:
                self._load[server] -= 1
            if transcript.finish:
                reply = self._reply(request, body, transcript)
                only_thought = request.thinking is False and reply.text and not reply.visible
                if only_thought and reply.cut_off and body.get("max_tokens") == request.max_tokens:
                    self._adaptations["thinking"] = "allowed for thinking that stays on"
                    continue
                if not reply.text.strip():
                    raise CallError(
                        f"{self.name} sent an empty reply (finish reason: {transcript.finish}). "
                        "Raise --max-tokens, or check the server's chat template.",
                        reply.tokens,
                    )
                return reply
            broken += 1
            if broken == _BROKEN_REPLY_ATTEMPTS:
                raise CallError(
                    f"{server.base_url} broke off or sent no chat completion, {broken} times. "
                    "Check that it is an OpenAI-compatible server; most addresses end in /v1."
                )
            if on_text and transcript.pieces:
                on_text("\n[The reply broke off. Asking again.]\n")
            await asyncio.sleep(0.2 * broken)

    @staticmethod
    async def _exchange(
        server: openai.AsyncOpenAI, body: dict[str, Any], transcript: _Transcript
    ) -> None:
        # Plain dictionaries: the typed layer costs more than a fast server does.
        answer: Any = await server.post(
            "/chat/completions",
            body=body,
            cast_to=object,
            stream=body["stream"],
            stream_cls=openai.AsyncStream[object],
        )
        if body["stream"]:
            async with answer:
                async for chunk in answer:
                    transcript.add(chunk)
        else:
            transcript.add(answer)
            transcript.finish = transcript.finish or (answer["choices"][0] and "stop")

    def _body(self, request: Request, stream: bool) -> dict[str, Any]:
        adapted = self._adaptations
        allowance = _THINKING_ALLOWANCE if adapted.keys() & {"max_tokens", "thinking"} else 0
        limit_name = "max_completion_tokens" if "max_tokens" in adapted else "max_tokens"
        body = {
            "model": self.name,
            "messages": list(request.messages),
            limit_name: request.max_tokens + (allowance if request.thinking is False else 0),
            "temperature": request.temperature,
            "top_p": request.top_p,
            "top_k": request.top_k,
            "seed": request.seed,
            "stop": None if allowance else list(request.stop) or None,
            "stream": stream,
            "stream_options": {"include_usage": True} if stream else None,
        }
        if request.thinking is not None:
            body["chat_template_kwargs"] = {"enable_thinking": request.thinking}
        if request.schema:
            schema = {"name": "reply", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {key: value for key, value in body.items() if not (value is None or key in adapted)}

    def _adapt(self, error: openai.APIError, body: dict[str, Any]) -> bool:
        """Drop or rename the parameter that a server refused, for all later calls too."""
        if not isinstance(error, openai.BadRequestError | openai.UnprocessableEntityError):
            return False
        if "context" in error.message.lower():
            return False
        named = [error.param] if error.param else re.findall(r"\w+", error.message)
        for name in named:
            if name not in body:
                continue
            if name in _OPTIONAL:
                self._adaptations[name] = f"left out {name}, which the server refuses"
                return True
            if name == "max_tokens" and (error.param or "max_completion_tokens" in named):
                self._adaptations[name] = "sent max_completion_tokens in place of max_tokens"
                return True
        return False

    def _reply(self, request: Request, body: dict[str, Any], transcript: _Transcript) -> Reply:
        text, cut_off = "".join(transcript.pieces), transcript.finish == "length"
        if transcript.in_think and not cut_off:
            text += "\n</think>\n"
        notes = list(self._adaptations.values())
        asked = sum(len(message["content"]) for message in request.messages)
        prompt, completion = (
            count if isinstance(count := transcript.usage.get(name), int) and count > 0 else 0
            for name in ("prompt_tokens", "completion_tokens")
        )
        if not completion:
            notes.append("estimated the token use, which the server did not report")
        elif cut_off and completion < 0.9 * min(request.max_tokens, body.get("max_tokens", 1e9)):
            raise CallError(
                f"The reply was cut at the server's context size, about {prompt + completion:,} "
                f"tokens. {_CONTEXT_REMEDY}",
                prompt + completion,
            )
        # Prose has about five characters a token at most, and context sizes are round numbers.
        if prompt >= 1000 and asked > prompt * (5 if -prompt % 1024 < 4 else 8):
            raise CallError(
                f"The prompt was cut at the server's context size, about {prompt:,} tokens. "
                f"{_CONTEXT_REMEDY}",
                prompt + completion,
            )
        # Three characters a token errs high, so that a token budget still holds.
        return Reply(
            text, cut_off, prompt or asked // 3 + 1, completion or len(text) // 3 + 1, notes
        )

    def _explain(self, error: openai.APIError, server: openai.AsyncOpenAI) -> ModelError:
        where, said = str(server.base_url).rstrip("/"), error.message
        if isinstance(error.body, dict):
            said = str(error.body.get("message", said))
        for secret in self._secrets:
            said = said.replace(secret, "[key]")
        said = said[:300].rstrip(".")
        if isinstance(error, openai.APITimeoutError):
            return CallError(f"{where} did not answer in time. Check it, or raise the timeout.")
        if isinstance(error, openai.APIConnectionError):
            return ModelError(f"Cannot reach {where}. Start the server, or correct --base-url.")
        status = getattr(error, "status_code", 500)
        if status in (401, 403):
            return ModelError(f"{where} refused the key ({status}). Set HYPOGRAPH_API_KEY.")
        if status == 404 or status < 400:
            return ModelError(
                f"{where} answered {status}: {said}. Check --model, and that the address ends "
                "in /v1."
            )
        remedy = _CONTEXT_REMEDY if "context" in said.lower() else "See the server's log."
        return CallError(f"{where} answered {status}: {said}. {remedy}")
