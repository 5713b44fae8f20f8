"""Types the manual's examples into a shell, and compares what they print."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
# No name is looked up, so nothing leaves this machine.
PROGRAMS = f"""
python() {{ {shlex.quote(sys.executable)} "$@"; }}
crawlproj() {{ python -m crawlproj "$@" -s 'DNS_OVERRIDES={{"*": []}}'; }}
"""


def save_files(text, folder):
    """Write each block that follows "`NAME`:", or whose first line is "# NAME.py"."""
    for name, content in re.findall(r"(?s)`(\w+\.\w+)`:\n\n```\w+\n(.*?)```", text):
        (folder / name).write_text(content)
    for content, name in re.findall(r"(?s)```python\n(# (\w+\.py)\n.*?)```", text):
        (folder / name).write_text(content)


def examples(text):
    """Return each command of the `console` blocks, with the output that is shown for it."""
    blocks = re.findall(r"(?s)```console\n(.*?)```", text)
    return [pair for block in blocks for pair in re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:[^$\n].*\n|\n)*)", block)]


def is_shown(printed, shown):
    """An ellipsis stands for any text. Timed stages and spaces at the ends of lines do not count."""
    printed, shown = (re.sub(r"(?m)^ *\d+\.\d s  .*\n| +$", "", text) for text in (printed, shown))
    return bool(re.fullmatch(".*".join(map(re.escape, re.split("…\n?", shown.strip("\n")))), printed.strip("\n"), re.S))


def replay(product, command, shown):
    result = subprocess.run(
        ["bash", "-c", PROGRAMS + command],
        cwd=product.folder,
        env=product.environment | {"PYTHONUNBUFFERED": "1"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=600,
        check=False,
    )
    assert result.returncode == 0, result.stdout
    assert is_shown(result.stdout, shown), f"$ {command}\n{result.stdout}"
