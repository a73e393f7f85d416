import doctest
import pathlib

import pytest

import warpquad as wq

ROOT = pathlib.Path(__file__).parents[3]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/transforms.md", "docs/derivatives.md"])
def test_the_examples_of_a_page(page):
    text = (ROOT / page).read_text(encoding="utf-8").replace("```", "")
    test = doctest.DocTestParser().get_doctest(text, {}, page, page, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE).run(test)
    assert outcome.attempted and not outcome.failed


def test_the_example_of_the_package():
    assert doctest.testmod(wq) == (0, 2)
