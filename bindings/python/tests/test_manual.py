"""The manual, the docstrings and the example all run."""

import doctest
import importlib
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import foresched
from support import PROJECT

MODULES = [foresched] + [
    importlib.import_module(f"foresched.{module.name}")
    for module in pkgutil.iter_modules(foresched.__path__)
]


def test_the_manual_runs(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    page = (PROJECT / "docs" / "python.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)
    assert len(blocks) == page.count("```python") > 0
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(blocks), "python.md", "exec"), {"__name__": "manual"})


def test_the_docstrings_examples_hold() -> None:
    results = [doctest.testmod(module) for module in MODULES]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 0


def test_everything_public_has_a_docstring() -> None:
    bare = []
    for module in (module for module in MODULES if "._" not in module.__name__):
        for name, value in vars(module).items():
            if name.startswith("_") or getattr(value, "__module__", None) != module.__name__:
                continue
            members = vars(value) if isinstance(value, type) else {}
            methods = [getattr(value, it) for it in members if not it.startswith("_")]
            named = [value, *(it for it in methods if callable(it) or isinstance(it, property))]
            bare += [it for it in named if not it.__doc__]
    assert bare == []


def test_the_example_compares_a_searched_policy_with_easy() -> None:
    example = PROJECT / "bindings" / "python" / "examples" / "search_policy.py"
    command = [sys.executable, str(example), "--jobs", "1200", "--rounds", "1"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert [line.split()[0] for line in lines[-3:]] == ["easy", "easy-sjbf", "searched"]
