"""The examples of the current and the released manual run, and the manual's links and pictures exist."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zlib
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).resolve().parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
RELEASED_EXAMPLES_PATH = ROOT / "tests/data/released_manual_examples.toml"
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\(([^)\s]+)[^)]*\)|(?:src|href)=\"([^\"]+)\"")

# One process runs a whole page, so that a Python block sees the names of those before it.
RUNNER = """
import subprocess, sys, textwrap
names = {"__name__": "__main__"}
for language, code in zip(sys.argv[1::2], sys.argv[2::2]):
    if language == "sh":
        subprocess.run(["bash", "-e", "-c", code], check=True)
    else:
        exec(textwrap.dedent(code), names)
"""


def extract_examples(text):
    return [(language, code) for _, language, code in BLOCK.findall(text) if language in ("python", "sh")]


def load_released_examples():
    """Return the (language, code) pairs of each page of the released manual, by page name."""
    pages = tomllib.loads(RELEASED_EXAMPLES_PATH.read_text(encoding="utf-8"))
    return {name: [(block["language"], block["code"]) for block in blocks] for name, blocks in pages.items()}


def collect_example_sequences(current_pages, released_pages):
    """Return the sequences to run, by test id.

    A released page is omitted only if it is a prefix of a current one, since examples share state in order.
    """
    sequences = {name: blocks for name, blocks in current_pages.items() if blocks}
    return sequences | {
        f"released-{name}": released_blocks
        for name, released_blocks in released_pages.items()
        if all(blocks[: len(released_blocks)] != released_blocks for blocks in sequences.values())
    }


EXAMPLE_SEQUENCES = collect_example_sequences(
    {page.stem: extract_examples(page.read_text(encoding="utf-8")) for page in MANUAL}, load_released_examples()
)


def run_examples(blocks, directory):
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "XDG_DATA_HOME": str(directory),  # Keeps `install-shortcut` out of the real menu.
    }
    command = [sys.executable, "-c", RUNNER, *(part for example in blocks for part in example)]
    return subprocess.run(
        command, cwd=directory, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900
    )


def read_prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def list_anchors(page):
    headings = re.findall(r"^#+ +(.+)$", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def find_broken_links(page):
    broken = []
    for link in map("".join, LINK.findall(re.sub(r"`[^`\n]*`", "", read_prose(page)))):
        parts = urlsplit(link)
        target = page.parent / unquote(parts.path or page.name)
        if parts.scheme:
            continue
        if not target.exists() or (parts.fragment and unquote(parts.fragment) not in list_anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page_name", EXAMPLE_SEQUENCES)
def test_examples_run(page_name, tmp_path):
    process = run_examples(EXAMPLE_SEQUENCES[page_name], tmp_path)
    assert process.returncode == 0, process.stdout + process.stderr


def test_released_readme_command_writes_its_outputs(tmp_path):
    shutil.copy(ROOT / "resources/samples/orchard_fruit.csv", tmp_path / "table.csv")
    result = run_examples([("sh", "sargent cluster table.csv -o labelled.csv --report report.html")], tmp_path)
    assert result.returncode == 0, result.stderr
    assert {"labelled.csv", "report.html"} <= {path.name for path in tmp_path.iterdir()}


def test_released_examples_are_unmodified():
    assert zlib.crc32(json.dumps(load_released_examples()).encode()) == 0x179969F8


@pytest.mark.parametrize(
    ("current_blocks", "runs_separately"),
    [(["a", "b"], False), (["a", "b", "c"], False), (["c", "a", "b"], True), (["a"], True), ([], True)],
)
def test_released_page_runs_unless_a_current_page_starts_with_it(current_blocks, runs_separately):
    sequences = collect_example_sequences({"new": current_blocks}, {"old": ["a", "b"]})
    assert ("released-old" in sequences) == runs_separately


@pytest.mark.parametrize("page", [*sorted(ROOT.glob("*.md")), *MANUAL], ids=lambda page: page.name)
def test_links_and_pictures_exist(page):
    assert find_broken_links(page) == []


def test_examples_share_names_and_files_in_order(tmp_path):
    page = (
        "```python\nword = 'a'\n```\n```text\nexit 1\n```\n```sh\nprintf b > file\n```\n"
        "  ```python\n  print(word + open('file').read())\n  ```\n"
    )
    assert run_examples(extract_examples(page), tmp_path).stdout == "ab\n"


@pytest.mark.parametrize("page", ["```sh\nfalse\ntrue\n```", "```python\n1 / 0\n```"])
def test_a_failing_example_is_detected(page, tmp_path):
    assert run_examples(extract_examples(page), tmp_path).returncode != 0


def test_a_broken_link_is_detected(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A title\n[a](#a-title) [b](page.md#gone) ![c](gone.png) [d](https://example.org) `x[0](y)`")
    assert find_broken_links(page) == ["page.md#gone", "gone.png"]
