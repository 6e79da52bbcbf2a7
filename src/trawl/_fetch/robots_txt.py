"""The rules in one robots.txt, by RFC 9309.

This module picks out the lines that apply to an agent, and protego matches URLs against them. Given the
whole file, protego would match agents by prefix, and would copy each rule for each agent of its group.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from .._page.decoding import decode_text

if TYPE_CHECKING:
    from protego import Protego

MAX_BYTES = 500 * 1024
MAX_CRAWL_DELAY = 60.0
MAX_REDIRECTS = 5
FRESH_SECONDS = 24 * 3600.0
_LINE_END = re.compile(r"\r\n|\r|\n")
# protego splits lines at these too, which would turn one rule into two.
_NOT_LINE_ENDS = re.compile("[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
# Common misspellings are accepted, and so is a space in place of the colon.
_DIRECTIVE = re.compile(
    r"(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>diss?all?ow|diasllow|disallaw)"
    r"|(?P<delay>crawl[- ]delay)|(?P<site>site-?maps?|host))(?:\s*:|\s|$)",
    re.I,
)


def identity(user_agent: str) -> str:
    """The name by which robots.txt addresses a crawler: the first token of its User-Agent."""
    return re.split(r"[/\s(;]", user_agent, maxsplit=1)[0]


class _Policy(NamedTuple):
    """What the file asks of one agent."""

    rules: Protego | None
    delay: float


class RobotsRules:
    """A robots.txt file. It is parsed for an agent when that agent first asks."""

    def __init__(self, body: bytes) -> None:
        # The standard says UTF-8, but a byte order mark overrides that: some editors save UTF-16.
        _, text = decode_text("text/plain; charset=utf-8", body[:MAX_BYTES])
        if len(body) >= MAX_BYTES:
            # Drop the line that the limit cuts, because half of a rule would match other URLs.
            text = text[: max(text.rfind("\n"), text.rfind("\r")) + 1]
        self._text = text
        self._policies: dict[str, _Policy] = {}

    def allows(self, url: str, agent: str) -> bool:
        rules = self._policy(agent).rules
        return rules is None or rules.can_fetch(url, "*")

    def crawl_delay(self, agent: str) -> float:
        return self._policy(agent).delay

    def _policy(self, agent: str) -> _Policy:
        if agent not in self._policies:
            self._policies[agent] = _read_policy(self._text, agent.lower())
        return self._policies[agent]


def _read_policy(text: str, agent: str) -> _Policy:
    """Merge the groups that name `agent` or, if there are none, the groups for `*`."""
    rules: dict[str, list[str]] = {}
    delays: dict[str, float] = {}
    in_group: set[str] = set()  # Which of `agent` and `*` the current group names.
    awaiting_delay: set[str] = set()
    has_delay = False
    for kind, value in _directives(text):
        if kind == "group":
            in_group, awaiting_delay = set(), set()
        elif kind == "agent":
            # In a group with several delays, each is for the agents that are named since the one before.
            if has_delay:
                awaiting_delay, has_delay = set(), False
            if (name := _agent_name(value)) in (agent, "*"):
                rules.setdefault(name, [])
                in_group.add(name)
                awaiting_delay.add(name)
        elif kind == "delay":
            has_delay = True
            if (seconds := _seconds(value)) is not None:
                delays.update(dict.fromkeys(awaiting_delay, seconds))
        elif value:
            for name in in_group:
                rules[name].append(f"{kind}: {value}")
    chosen = agent if agent in rules else "*"
    return _Policy(_matcher(rules.get(chosen, [])), delays.get(chosen, 0.0))


def _directives(text: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and value of each agent, allow, disallow and delay line, and "group" between groups.

    By the standard, only a rule ends a group's list of agents. A Crawl-delay, or another extension, does so
    here only if a blank line follows it, because its author then plainly meant a group of its own.
    """
    agents_ended = after_extension = False
    for whole_line in _LINE_END.split(_NOT_LINE_ENDS.sub(" ", text)):
        if not (line := whole_line.partition("#")[0].strip()):
            agents_ended |= after_extension and "#" not in whole_line
        elif (match := _DIRECTIVE.match(line)) is None:
            after_extension |= ":" in line
        elif (kind := str(match.lastgroup)) != "site":
            if kind == "agent" and agents_ended:
                yield "group", ""
            agents_ended = kind in ("allow", "disallow") or (kind == "delay" and agents_ended)
            after_extension = kind == "delay"
            yield kind, line[match.end() :].strip()


def _agent_name(value: str) -> str:
    """`ExampleBot/2.1` and `examplebot*` both name examplebot."""
    return value if value == "*" else value.partition("/")[0].replace("*", "").strip().lower()


def _seconds(value: str) -> float | None:
    try:
        seconds = float(value)
    except ValueError:
        return None
    return min(seconds, MAX_CRAWL_DELAY) if 0 <= seconds < math.inf else None


def _matcher(rules: list[str]) -> Protego | None:
    if not rules:
        return None
    from protego import Protego

    return Protego.parse("\n".join(["user-agent: *", *dict.fromkeys(rules)]))
