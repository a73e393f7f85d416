#!/usr/bin/env python3
"""Prints docs/reference.md, from the docstrings of the installed package."""

import inspect
import re
from collections.abc import Callable, Iterator

import warpquad

HEAD = "# Python reference\n\n`tools/reference.py` writes this page from the docstrings, which `help` also shows."
WIDTH = 120


def section(found: re.Match[str]) -> str:
    """Such as Parameters, in which each name stands above its indented meaning."""
    entries = re.sub(r"^(\S.*)\n    ", r"- `\1`: ", found[2], flags=re.MULTILINE)
    return f"{found[1]}:\n\n" + entries.replace("\n    ", "\n  ")


def prose(owner: object) -> str:
    """The docstring, as Markdown."""
    text = re.sub(r":\w+:`([^`]+)`", r"`\1`", inspect.getdoc(owner) or "").replace("``", "`")
    text = re.sub(r"^(\w+)\n-+\n((?:.+\n?)+)", section, text, flags=re.MULTILINE)
    return re.sub(r"^>>> .*(?:\n.+)*", r"```pycon\n\g<0>\n```", text, flags=re.MULTILINE)


def call(name: str, function: Callable[..., object]) -> str:
    """Its signature without types."""
    parameters = [own.replace(annotation=own.empty) for own in inspect.signature(function).parameters.values()]
    words = str(inspect.Signature([own for own in parameters if own.name != "self"])).split(", ")
    lines = [name + words[0]]
    for word in words[1:]:
        lines[-1:] = [f"{lines[-1]}, {word}"] if len(lines[-1] + word) < WIDTH - 3 else [lines[-1] + ",", "    " + word]
    return "```text\n" + "\n".join(lines) + "\n```"


def members(kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        if not name.startswith("_") and not inspect.ismemberdescriptor(member) and (text := prose(member)):
            yield f"- `{name}`: {' '.join(text.split())}"


def paragraphs() -> Iterator[str]:
    yield from (HEAD, prose(warpquad))
    public = {name: getattr(warpquad, name) for name in warpquad.__all__}
    for name, own in sorted(public.items(), key=lambda item: inspect.isclass(item[1])):
        if inspect.isfunction(own):
            yield from (f"## {name}", call(name, own), prose(own))
        elif inspect.isclass(own):
            yield from (f"## {name}", prose(own), "\n".join(members(own)))


def page() -> str:
    return "\n\n".join(filter(None, paragraphs())) + "\n"


if __name__ == "__main__":
    print(page(), end="")
