"""trawl list: the project's spiders."""

from __future__ import annotations

import argparse
import collections
import sys

from .running import FAULTY
from .spider_files import project_spiders
from .terminal import say


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no flags of its own."""


def main(options: argparse.Namespace) -> int:
    spiders, problems = project_spiders(options.project)
    names = [str(each.kind.name) for each in spiders]
    width = max(map(len, names), default=0)
    for name, (kind, path) in zip(names, spiders, strict=True):
        # A script that runs every spider wants the names alone.
        say(f"{name:<{width}}  {path}:{kind.__name__}" if sys.stdout.isatty() else name, sys.stdout)
    problems += [
        f"{count} spiders are named {name!r}."
        for name, count in collections.Counter(names).items()
        if count > 1
    ]
    if not spiders:
        problems.append(f"{options.project.spiders} defines no subclass of trawl.Spider.")
    for problem in problems:
        say(f"trawl: {problem}")
    return FAULTY if problems else 0
