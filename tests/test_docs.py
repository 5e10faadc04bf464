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


def test_every_option_key_and_name_is_documented(hazesynth_cli, visor_cli):
    commands = [command for program in (hazesynth_cli, visor_cli) for command in program.main.commands.values()]
    options = {name for command in commands for option in command.params for name in option.opts if name[:2] == "--"}
    manual = "".join(PAGES.values())
    wanted = [*options, *(command.name for command in commands), *KEYS, *hazesynth.__all__]
    assert [
        name for name in wanted if name not in manual and not hasattr(getattr(hazesynth, name, 0), "__path__")
    ] == []
