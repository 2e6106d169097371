"""Settings: arguments first, then `HYPOGRAPH_*` variables, then `hypograph.toml`."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from hypograph.errors import InputError
from hypograph.files import read_text

Mode = Literal["native", "prompted", "guided"]
Role = Literal["judge", "teacher", "questioner", "cheap"]

SETTINGS_FILE = Path("hypograph.toml")

M = TypeVar("M", bound=BaseModel)


class Settings(BaseModel):
    """What every model call shares. `Settings.load` also reads the environment and the file."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: str | None = None
    base_url: str | None = None
    mode: Mode | None = None
    temperature: float = Field(0.2, ge=0, le=2)
    top_p: float | None = Field(None, gt=0, le=1)
    top_k: int | None = Field(None, ge=1)
    max_tokens: int = Field(8000, ge=1)
    seed: int | None = Field(None, ge=0, lt=2**31)
    timeout: float = Field(600, gt=0)
    concurrency: int = Field(4, ge=1, le=256)
    quantization: Literal["q8", "q4", "f32"] = "q8"
    context: int | None = Field(None, ge=256)
    threads: int | None = Field(None, ge=1)
    embedder: str | None = None
    judge_model: str | None = None
    judge_base_url: str | None = None
    teacher_model: str | None = None
    teacher_base_url: str | None = None
    questioner_model: str | None = None
    questioner_base_url: str | None = None
    cheap_model: str | None = None
    cheap_base_url: str | None = None

    @field_validator("mode", "quantization", mode="before")
    @classmethod
    def _any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) else value

    @field_validator(
        "base_url", "judge_base_url", "teacher_base_url", "questioner_base_url", "cheap_base_url"
    )
    @classmethod
    def _plain_addresses(cls, value: str | None) -> str | None:
        for address in split_addresses(value):
            parts = urlsplit(address)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise ValueError("give an address such as http://localhost:11434/v1")
            if parts.username or parts.password or parts.query:
                raise ValueError("keep keys out of the address, and set HYPOGRAPH_API_KEY")
        return value

    @classmethod
    def load(cls, **arguments: Any) -> "Settings":
        """Arguments that are None count as not given."""
        values = _from_file() | {
            name: value
            for name in cls.model_fields
            if (value := os.environ.get(f"HYPOGRAPH_{name.upper()}"))
        }
        values |= {name: value for name, value in arguments.items() if value is not None}
        return validated(cls, values)

    def for_role(self, role: Role | None) -> "Settings":
        """These settings with the role's own model and server, where it has them."""
        own = {name: getattr(self, f"{role}_{name}", None) for name in ("model", "base_url")}
        changes = {name: value for name, value in own.items() if value}
        return self.model_copy(update=changes)

    def api_key(self, role: Role | None, address: str) -> str | None:
        """The key for one server. A key meant for one host is never sent to another."""
        names = [f"HYPOGRAPH_{role.upper()}_API_KEY"] if role else []
        if address in split_addresses(self.base_url):
            names.append("HYPOGRAPH_API_KEY")
        openai_address = os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com"
        if urlsplit(address)[:2] == urlsplit(openai_address)[:2]:
            names.append("OPENAI_API_KEY")
        return next((key for name in names if (key := os.environ.get(name, "").strip())), None)


def validated(kind: type[M], values: dict[str, Any]) -> M:
    try:
        return kind(**values)
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        if problem["type"] != "extra_forbidden":
            reason = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"The setting {name} is not valid: {reason}.") from None
        if "key" in name:
            remedy = "Keys are read from the environment only: set HYPOGRAPH_API_KEY."
        elif close := difflib.get_close_matches(name, kind.model_fields, 1):
            remedy = f"Did you mean {close[0]}?"
        else:
            remedy = f"The settings are: {', '.join(kind.model_fields)}."
        raise InputError(f"Unknown setting {name}. {remedy}") from None


def split_addresses(base_url: str | None) -> list[str]:
    return [part.strip().rstrip("/") for part in (base_url or "").split(",") if part.strip()]


def _from_file() -> dict[str, Any]:
    if not SETTINGS_FILE.is_file():
        return {}
    try:
        values = tomllib.loads(read_text(SETTINGS_FILE, limit=1_000_000))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{SETTINGS_FILE} is not valid TOML: {error}. Write lines such as mode = "guided".'
        ) from None
    return {name.lower().replace("-", "_"): value for name, value in values.items()}
