"""The start of each command's help: an example, and the few flags that most people need."""

from __future__ import annotations

import argparse
from typing import Any

# Each command's example, and its common flags.
_SCREENS = {
    "learn": (
        "https://example.com/assam name=Assam price=4.00 -o teas.py",
        "--start -o --examples --render",
    ),
    "repair": ("teas.py --apply", "--apply --items --argument"),
    "run": ("teas.py -o teas.csv", "--output --argument --max-pages --host-delay --dev-cache --fresh"),
    "list": ("", ""),
    "parse": ("teas.py https://example.com/teas/assam --callback tea", "--callback --argument --replay"),
    "site": (
        "https://example.com/docs/ --markdown docs",
        "--output --markdown --fields --max-pages --max-depth --scope --sitemap --render --fresh",
    ),
    "links": ("https://example.com/ --external", "--external --output --max-depth --deny"),
    "query": (
        "\"url('https://example.com/')//h2/text()\" -o titles.jsonl",
        "--output --max-depth --max-pages --fresh",
    ),
    "shell": ("https://example.com/ -c \"response.css('h1::text').get()\"", "-c --render --header"),
    "status": ("teas", "--json --crawl-dir"),
    "why": ("https://example.com/teas/assam", "--crawl-dir"),
    "retry": ("teas", "--crawl-dir"),
    "accept": ("teas", "--crawl-dir"),
    "export": ("teas -o teas.csv", "--output --crawl-dir"),
    "mcp": ("--folder ~/trawl-jobs --allow-host localhost:8000", "--folder --allow-host --max-pages"),
    "demo": ("--serve 8000", "--serve"),
}
_USAGE_FOR_NARGS: dict[Any, str] = {None: "{}", "?": "[{}]", "*": "[{} ...]", "+": "{} ..."}


class _Help(argparse.Action):
    """-h stops after the first screen, which the whole help would scroll out of sight."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option_string: str | None = None) -> None:
        if option_string == "-h":
            parser._action_groups = parser._action_groups[:2]
            parser.epilog = f"{parser.prog} --help lists every flag."
        parser.print_help()
        parser.exit()


def add_first_screen(parser: argparse.ArgumentParser, command: str) -> None:
    """Call this when the parser has all its arguments, and no help yet."""
    example, common_flags = _SCREENS[command]
    positionals, other = parser._action_groups[:2]
    other.title = "other options"
    other.add_argument(
        "-h",
        "--help",
        action=_Help,
        nargs=0,
        default=argparse.SUPPRESS,
        help="show the common flags, or with --help all",
    )

    # argparse has no public way to move an argument to another group, or to order the groups.
    common = parser.add_argument_group("common options")
    common._group_actions = [parser._option_string_actions[flag] for flag in common_flags.split()]
    later = [*parser._action_groups[2:-1], other]
    for group in later:
        group._group_actions[:] = [each for each in group._group_actions if each not in common._group_actions]
    parser._action_groups[:] = [positionals, common, *later]

    operands = [_USAGE_FOR_NARGS[each.nargs].format(each.metavar) for each in positionals._group_actions]
    parser.usage = " ".join(["%(prog)s", *operands, "[options]"])
    parser.description = f"{parser.description}\n\nexample:\n  {parser.prog} {example}".rstrip()
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
