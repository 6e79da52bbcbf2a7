"""The rules in one robots.txt, by RFC 9309."""

from __future__ import annotations

import re

MAX_BYTES = 500 * 1024
MAX_CRAWL_DELAY = 60.0
# Python splits lines at these too, which would turn the rest of a comment into a rule.
_NOT_LINE_ENDS = re.compile("[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]")
_AGENT_LINE = re.compile(r"^([ \t]*user[- ]?agent[ \t]*:[ \t]*[\w.-]+)/[^\r\n]*", re.I | re.M)


def identity(user_agent: str) -> str:
    """The first token of a User-Agent. Given all of it, a group for "mozilla" would win."""
    return re.split(r"[/\s(;]", user_agent, maxsplit=1)[0]


class RobotsRules:
    def __init__(self, body: bytes) -> None:
        if len(body) >= MAX_BYTES:
            body = body[: body.rfind(b"\n", 0, MAX_BYTES) + 1]  # half a rule would be another rule
        self._rules = None
        if text := _NOT_LINE_ENDS.sub(" ", body.decode("utf-8-sig", "replace")).strip():
            from protego import Protego

            # "examplebot/2.1" names the group of examplebot.
            self._rules = Protego.parse(_AGENT_LINE.sub(r"\1", text))

    def allows(self, url: str, agent: str) -> bool:
        return self._rules is None or self._rules.can_fetch(url, agent)

    def crawl_delay(self, agent: str) -> float:
        delay = None if self._rules is None else self._rules.crawl_delay(agent)
        return min(delay, MAX_CRAWL_DELAY) if delay and delay > 0 else 0.0
