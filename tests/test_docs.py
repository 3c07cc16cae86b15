"""The manual's specs, commands and links are real."""

import re
import subprocess
import sys

import pytest
import typer

from docs import make_reference
from sweepkit.cli import app
from sweepkit.errors import InputError
from sweepkit.spec.load import load_spec
from sweepkit.spec.reader import parse_yaml
from tests.manual import ROOT, blocks, commands

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def mistakes(source):
    """The files that a spec names are the reader's own, and need not be here."""
    try:
        load_spec(source)
    except InputError as error:
        return [line for line in str(error).splitlines() if "was not found" not in line]
    return []


def test_the_reference_is_up_to_date():
    assert make_reference.PAGE.read_text() == make_reference.render(), "run python -m docs.make_reference"


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@each_page
def test_specs_in_the_manual_are_valid(page):
    for text in blocks(page, "yaml"):
        spec = parse_yaml(text, page.name).value
        assert mistakes(spec if "script" in spec else {"data": "mnist", **spec}) == [], text


@pytest.mark.parametrize("path", sorted(ROOT.glob("experiments/**/*.yaml")), ids=lambda path: path.name)
def test_the_studies_are_valid(path):
    assert mistakes(path) == []


@each_page
def test_commands_in_the_manual_parse(page):
    group = typer.main.get_command(app)
    for name, *words in commands(page):
        assert group.commands[name].make_context(name, words).command.name == name


def test_the_python_example_runs(tmp_path):
    [source] = blocks(ROOT / "docs" / "commands.md", "python")
    done = subprocess.run([sys.executable, "-c", source], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[-1] in "01") == (0, True), done.stderr
