"""Imports run one way, and a command starts without the heavy libraries."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import crawlproj

ROOT = Path(crawlproj.__file__).parent
# A package may import only those on earlier lines.
LAYERS = [
    "errors items",
    "runtime",
    "parsing",
    "focus graph rendering settings",
    "reading",
    "services",
    "store",
    "formats",
    "analysis demo download",
    "api search frontier",
    "report fleet",
    "engine",
    "middlewares pipelines strategies",
    "spiders",
    "commands __main__",
]
LAYER_OF = {name: number for number, names in enumerate(LAYERS) for name in names.split()}
HEAVY = {"aiohttp", "numba", "numpy", "pyarrow", "pycurl", "redis", "rich", "scipy", "rattler"}
MODULES = {".".join(path.relative_to(ROOT.parent).with_suffix("").parts): path for path in ROOT.rglob("*.py")}


def imports_of(path):
    """Yield all that a file imports, also inside functions and for type checking only."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))


IMPORTS = {module: set(imports_of(path)) for module, path in MODULES.items()}


def package(module):
    return module.split(".")[1]


def test_no_module_imports_itself_through_others():
    graph = {module: names & MODULES.keys() for module, names in IMPORTS.items()}
    assert sum(map(len, graph.values())) > 500
    TopologicalSorter(graph).prepare()


def test_packages_import_only_lower_layers():
    pairs = {(package(module), package(name)) for module, names in IMPORTS.items() for name in names & MODULES.keys()}
    assert len(pairs) > 50
    assert {(a, b) for a, b in pairs if a != b and LAYER_OF[b] >= LAYER_OF[a]} == set()


def test_the_plain_packages_know_neither_scrapy_nor_the_database():
    plain = [module for module in MODULES if LAYER_OF.get(package(module), 0) < LAYER_OF["services"]]
    libraries = {(module, name.split(".")[0]) for module in plain for name in IMPORTS[module]}
    assert {(module, name) for module, name in libraries if name in ("scrapy", "twisted", "psycopg2")} == set()


def test_only_one_module_imports_scrapys_private_names():
    private = {m for m, names in IMPORTS.items() if any(n.startswith("scrapy.") and "._" in n for n in names)}
    assert private == {"crawlproj.engine.internals"}


def test_listing_commands_and_spiders_loads_no_heavy_library():
    code = """import sys, scrapy.utils.misc as m
[list(m.walk_modules_iter(f"crawlproj.{name}")) for name in ("commands", "spiders")]
print(*sys.modules)"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "crawlproj.spiders.domain" in loaded
    assert HEAVY & set(loaded) == set()
