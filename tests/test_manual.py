"""The manual's examples run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import plants
import pytest
from fdd_app.cli import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def example(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)[1]


@pytest.fixture
def exports(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plants.batches(8).to_csv("good.csv", index=False)
    plants.with_step(plants.batch("new", np.random.default_rng(3)), "speed", 15, 30).to_csv("new.csv", index=False)


def test_the_python_example(exports, capsys):
    exec(example("python"), {})
    assert len(re.findall(r"speed is [\d.]+ above normal", capsys.readouterr().out)) == 2


def test_the_command_line_example(exports):
    for line in example("sh").splitlines():
        assert main(shlex.split(line)[1:]) == 0
        assert Path(line.split()[-1]).stat().st_size


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
