"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

RunFolder = Annotated[Path, Argument(metavar="RUN", help="The run's folder.")]
OutRun = Annotated[Path, Option("--out", metavar="RUN", help="The run's folder.")]
OutFolder = Annotated[Path, Option("--out", help="The folder to write to.")]
AsJson = Annotated[bool, Option("--json", help="Print only JSON.")]
Figures = Annotated[bool, Option(help="Draw figures, as PNG and SVG.")]
Papers = Annotated[Path | None, Option(help="A PDF, Markdown or text file, or a folder of them.")]
MergePreset = Annotated[
    Literal["careful", "paper"] | None,
    Option(help="How labels merge; paper is cosine 0.85 or more. A new run takes careful."),
]

_SETTINGS: dict[str, tuple[Any, str]] = {
    "model": (str, "A hub id, alias, folder, LoRA adapter, GGUF file, or name on a server."),
    "base_url": (str, "An OpenAI-compatible server; commas between several."),
    "mode": (Literal["native", "prompted", "guided"], "How the trace is obtained."),
    "temperature": (float, "Default: 0.2."),
    "top_p": (float, "Default: not set."),
    "top_k": (int, "Default: not set."),
    "max_tokens": (int, "The longest reply. Default: 8000."),
    "seed": (int, "Seeds the sampling."),
    "timeout": (float, "Seconds to wait for a server. Default: 600."),
    "quantization": (Literal["q8", "q4", "f32"], "Of the embedded engine. Default: q8."),
    "context": (int, "Tokens that the embedded engine holds for each request."),
    "concurrency": (int, "Calls in flight at once. Default: 4; 16 for batch work on a server."),
    "embedder": (str, "A sentence-transformers model. Default: all-MiniLM-L6-v2 on ONNX."),
}
for _role in ("judge", "teacher", "questioner", "cheap"):
    _SETTINGS[f"{_role}_model"] = (str, f"The {_role} model. Default: --model.")
    _SETTINGS[f"{_role}_base_url"] = (str, f"The {_role} model's server. Default: --base-url.")

MODEL = ("model", "base_url", "mode", "timeout", "quantization", "context")
SAMPLING = ("temperature", "top_p", "top_k", "max_tokens", "seed")


def role(name: str) -> tuple[str, str]:
    return f"{name}_model", f"{name}_base_url"


def with_settings(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a flag for each named setting, and pass it the result as `settings`."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            from hypograph.settings import Settings

            flags = {name: arguments.pop(name) for name in names}
            command(settings=Settings.load(**flags), **arguments)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "settings"]
        flags = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[_SETTINGS[name][0] | None, Option(help=_SETTINGS[name][1])],
            )
            for name in names
        ]
        run.__signature__ = inspect.Signature(own + flags)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + flags}
        return run

    return decorate
