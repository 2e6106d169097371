"""Scientific hypotheses whose every causal link can be traced to its source.

Each name is imported on first use, so that `import hypograph` costs nothing. Type checkers read
the same names from `__init__.pyi`.
"""

from importlib import import_module
from typing import Any

_NAMES = {
    "analysis.hidden": "analyze_hidden",
    "analysis.run_report": "analyze_run",
    "analysis.traces": "analyze_traces",
    "errors": "HypographError",
    "evaluation.ablation": "ablate",
    "evaluation.answers": "run_benchmark",
    "evaluation.comparison": "compare_models",
    "evaluation.questions": "build_benchmark",
    "explorer.report": "report",
    "explorer.server": "view",
    "graph.concepts": "list_concepts list_decisions merge_concepts rename_concept "
    "split_concept suggest_merges undo_decision",
    "graph.exchange": "export import_file",
    "graph.run": "Run",
    "graph.writer": "rebuild",
    "hypotheses.ranking": "find_hypotheses",
    "ideation.loop": "ideate",
    "reasoning.modes": "ask",
    "rewards.scoring": "Sample score score_file",
    "rewards.trl": "trl_reward",
    "settings": "Settings",
    "trace": "Trace parse",
    "training.curves": "plot_training",
    "training.distill": "distill",
    "training.held_out": "evaluate_model",
    "training.stages": "export_model train_grpo train_orpo",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hypograph' has no attribute {name!r}")
    return getattr(import_module(f"hypograph.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
