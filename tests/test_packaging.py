"""A wheel holds every file of the packages, and asks for every library that they import."""

import ast
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
SETTINGS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
FOLDERS = SETTINGS["tool"]["setuptools"]["package-dir"]


def test_a_wheel_holds_every_file(tmp_path):
    expected = set()
    for package, folder in FOLDERS.items():
        copy = shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        expected |= {f"{package}/{path.relative_to(copy).as_posix()}" for path in copy.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=tmp_path, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def imported_libraries():
    for path in (path for folder in FOLDERS.values() for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module.partition(".")[0]


def test_every_imported_library_is_required_with_a_lower_bound():
    extras = SETTINGS["project"]["optional-dependencies"]
    requirements = [*SETTINGS["project"]["dependencies"], *extras["dask"], *extras["onnx"]]
    bounded = {line.partition(">=")[0] for line in requirements if ">=" in line}
    providers = packages_distributions()
    libraries = set(imported_libraries()) - sys.stdlib_module_names - FOLDERS.keys()
    wanted = {re.sub(r"[_.]", "-", providers[library][0]).lower() for library in libraries}
    assert "numpy" in wanted and wanted - bounded == set()
