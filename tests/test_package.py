import re
import subprocess
import sys
from pathlib import Path

import hypograph
from hypograph.cli.reference import reference

ROOT = Path(__file__).parents[1]


def imported_by(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_the_command_line_starts_without_the_model_stack():
    assert not {"numpy", "openai", "pydantic", "rich"} & imported_by("import hypograph.cli")


def test_no_public_name_needs_torch_to_be_imported():
    assert "torch" not in imported_by("from hypograph import *")


def test_type_checkers_and_the_docs_know_every_public_name():
    stub = (ROOT / "src/hypograph/__init__.pyi").read_text()
    assert set(re.findall(r" as (\w+)", stub)) == set(hypograph.__all__)
    documented = (ROOT / "docs/python.md").read_text()
    assert [name for name in hypograph.__all__ if f"`{name}" not in documented] == []


def test_the_command_reference_is_fresh():
    assert (ROOT / "docs/commands.md").read_text() == reference(), "Run: make reference"
