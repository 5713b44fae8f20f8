"""Imports run one way, and a command starts without the heavy libraries."""

import ast
import subprocess
import sys
from pathlib import Path

import crawlproj

ROOT = Path(crawlproj.__file__).parent
# Each may import from its own layer and those before it.
LAYERS = [
    "errors items runtime",
    "parsing",
    "focus reading graph",
    "services",
    "store",
    "formats",
    "analysis api report search demo",
    "settings download engine frontier fleet middlewares pipelines spiders strategies",
    "commands __main__",
]
LAYER_OF = {name: number for number, names in enumerate(LAYERS) for name in names.split()}
HEAVY = {"aiohttp", "numba", "numpy", "pyarrow", "redis", "scipy", "rattler"}


def imports():
    """Yield each part of the package with each module that it imports."""
    for path in ROOT.rglob("*.py"):
        part = path.relative_to(ROOT).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())) if part != "__init__" else ():
            if isinstance(node, ast.Import):
                yield from ((part, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((part, f"{node.module}.{alias.name}") for alias in node.names)


def test_imports_run_one_way():
    ours = {(part, name.split(".")[1]) for part, name in imports() if name.startswith("crawlproj.")}
    assert len(ours) > 50
    assert {(a, b) for a, b in ours if b != "__version__" and LAYER_OF[b] > LAYER_OF[a]} == set()


def test_the_plain_packages_know_neither_scrapy_nor_the_database():
    plain = {(part, name.split(".")[0]) for part, name in imports() if LAYER_OF[part] < LAYER_OF["services"]}
    assert {(part, name) for part, name in plain if name in ("scrapy", "twisted", "psycopg2")} == set()


def test_listing_commands_and_spiders_loads_no_heavy_library():
    code = """import sys, scrapy.utils.misc as m
[list(m.walk_modules_iter(f"crawlproj.{name}")) for name in ("commands", "spiders")]
print(*sys.modules)"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "crawlproj.spiders.domain" in loaded
    assert HEAVY & set(loaded) == set()
