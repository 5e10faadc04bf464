"""The manual's examples run, its links lead somewhere, and it names every option and recipe key."""

import doctest
import importlib
import pkgutil
import re
import shlex
import tomllib
from pathlib import Path

import pytest

import hazesynth
from hazesynth.recipes.loading import load_recipe
from hazesynth.recipes.recipe import KEYS

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
MANUAL = "\n".join(PAGES.values())
BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if BLOCK.search(text)], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch, hazesynth_cli, visor_cli):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in BLOCK.findall(PAGES[page]):
        if language == "python":
            exec(code, names)
        elif language == "toml":
            assert load_recipe(tomllib.loads(code)).density
        else:
            for program, *arguments in filter(None, (shlex.split(line, comments=True) for line in code.splitlines())):
                result = {"hazesynth": hazesynth_cli, "visor": visor_cli}[program](*arguments)
                assert result.exit_code == 0, (arguments, result.output)


def test_docstring_examples_run():
    modules = [importlib.import_module(found.name) for found in pkgutil.walk_packages(hazesynth.__path__, "hazesynth.")]
    results = [doctest.testmod(module) for module in modules]
    assert sum(result.attempted for result in results) > 5 and not any(result.failed for result in results)


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            path = (page.parent / target).resolve() if target else page
            assert path.exists(), (page.name, target)
            if anchor:
                titles = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], anchor


def undocumented(names, text):
    """Those that the text has nowhere as a whole word of code."""
    code = " ".join(re.findall(r"```.*?```|`[^`]+`", text, re.DOTALL))
    return sorted(name for name in names if not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", code))


def test_a_longer_name_or_a_word_of_prose_documents_nothing():
    text = "Use `--test-fraction`, `--no-sky` or `make-indf` to make it.\n```sh\nvisor train --out=run\n```"
    assert undocumented(["--test", "--sky", "make", "--out", "train", "--no-sky"], text) == ["--sky", "--test", "make"]


def test_every_command_and_option_is_documented(hazesynth_cli, visor_cli):
    wanted = set()
    for program, commands in (("hazesynth", hazesynth_cli.main.commands), ("visor", visor_cli.main.commands)):
        for name, command in commands.items():
            wanted.add(f"{program} {name}")
            wanted.update(flag for option in command.params for flag in option.opts if flag.startswith("--"))
    assert len(wanted) > 100 and undocumented(wanted, MANUAL) == []


def test_every_recipe_key_and_public_name_is_documented():
    names = [name for name in hazesynth.__all__ if not hasattr(getattr(hazesynth, name), "__path__")]
    assert undocumented([*KEYS, *names], MANUAL) == []
