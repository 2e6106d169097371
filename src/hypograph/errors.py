"""Every error that a user can fix. Each message names the cause and the remedy."""

import importlib.util


class HypographError(Exception):
    """The root of all errors raised on purpose."""


class InputError(HypographError):
    """A file, flag or setting cannot be used."""


class RunError(HypographError):
    """A run cannot be opened or changed."""


class ModelError(HypographError):
    """A model cannot be loaded or reached, so further calls are pointless."""


class CallError(ModelError):
    """One call failed, and the next may succeed. `tokens` is what it cost all the same."""

    def __init__(self, message: str, tokens: int = 0) -> None:
        super().__init__(message)
        self.tokens = tokens


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise HypographError(
                f"This needs {module}. In your clone of Hypograph, run: pip install '.[{extra}]'"
            )
