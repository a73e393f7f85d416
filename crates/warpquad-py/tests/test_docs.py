import doctest
import pathlib
import re
import runpy
import shlex
import subprocess
import sys

import pytest

import warpquad as wq

ROOT = pathlib.Path(__file__).parents[3]
PAGES = {page.name: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
COMMANDS = [
    pytest.param(*found.groups(), id=f"{name}-{number}")
    for name, text in sorted(PAGES.items())
    for number, found in enumerate(re.finditer(r"^\$ warpquad (.+)\n((?:[^$`].*\n)*)", text, re.MULTILINE))
]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.filterwarnings("ignore::warpquad.IntegrationWarning")
@pytest.mark.parametrize("page", sorted(name for name, text in PAGES.items() if "```pycon" in text))
def test_the_examples_of_a_page(page):
    test = doctest.DocTestParser().get_doctest(PAGES[page].replace("```", ""), {}, page, page, 0)
    outcome = doctest.DocTestRunner(optionflags=FLAGS).run(test)
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize(("arguments", "shown"), COMMANDS)
def test_a_command_prints_what_its_page_shows(arguments, shown, tmp_path):
    done = subprocess.run(
        [sys.executable, "-m", "warpquad", *shlex.split(arguments)],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        check=False,
    )
    assert doctest.OutputChecker().check_output(shown, done.stdout + done.stderr, FLAGS), done.stdout + done.stderr


def test_the_example_of_the_package():
    assert doctest.testmod(wq) == (0, 2)


def test_the_reference_is_that_of_the_docstrings():
    assert runpy.run_path(str(ROOT / "tools/reference.py"))["page"]() == PAGES["reference.md"]
