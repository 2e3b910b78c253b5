import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest

import planefold as pf
from planefold.cli.commands import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
examples = runpy.run_path(str(ROOT / "docs" / "gallery.py"))["examples"]


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    words = [sys.executable, "-c", examples(page)]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    if "from Hugging Face" in done.stderr:
        pytest.skip("the hub cannot be reached")
    assert done.returncode == 0, done.stderr


def test_links_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / file if file else page
            assert target.exists(), (page.name, file)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_commands_in_the_docs_parse():
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    lines = re.findall(r"^planefold (\w+)([^#\n]*)", text, re.M)
    assert lines
    for name, rest in lines:
        if "[" not in rest:
            assert app.commands[name].make_context(name, shlex.split(rest)).params is not None


def test_every_view_is_documented():
    gallery = (ROOT / "docs" / "gallery.md").read_text("utf-8")
    assert set(re.findall(r"^## (\w+)", gallery, re.M)) == set(pf.views.VIEWS)


def test_the_reference_lists_just_the_commands_and_their_options():
    reference = (ROOT / "docs" / "reference.md").read_text("utf-8")
    assert set(re.findall(r"^\| `planefold (\w+)", reference, re.M)) == set(app.commands)
    options = {
        option.opts[0]
        for command in app.commands.values()
        for option in command.declared
        if isinstance(option, click.Option)
    }
    assert set(re.findall(r"(?<=[`\[ ])(?:-o\b|--[a-z][\w-]*)", reference)) == options
