"""The SDK's real client, talking to `trawl mcp` over its standard input and output."""

import contextlib
import functools
import json
import os
import tempfile
from typing import NamedTuple

import anyio.from_thread
import mcp
from web import command


class Reply(NamedTuple):
    facts: dict
    content: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.content.split("\n") if line]


class Agent:
    """It blocks, so that several tests can share one server, which takes seconds to start."""

    def __init__(self, portal, client, home):
        self._portal, self._client, self.home = portal, client, home

    def tools(self):
        return self._portal.call(self._client.list_tools).tools

    def begin(self, tool, on_progress=None, **arguments):
        """The call as a future, which can be cancelled."""
        call = functools.partial(self._client.call_tool, tool, arguments, progress_callback=on_progress)
        return self._portal.start_task_soon(call)

    def call(self, tool, **arguments):
        result = self.begin(tool, **arguments).result(90)
        facts, *content = [block.text for block in result.content]
        assert not result.is_error, facts
        assert all(len(text) <= 20_000 for text in (facts, *content))
        return Reply(json.loads(facts), "".join(content))

    def error(self, tool, **arguments):
        result = self.begin(tool, **arguments).result(90)
        assert result.is_error, result
        return result.content[0].text

    def pieces(self, tool, **arguments):
        """The replies to a call, and to those that its `next` asks for."""
        replies = [self.call(tool, **arguments)]
        while "next" in replies[-1].facts:
            replies.append(self.call(tool, **arguments | replies[-1].facts["next"]))
        return replies


@contextlib.contextmanager
def connected(home, *flags, **environment):
    """An `Agent` whose server runs in the folder `home`. At the end, the server's input is closed."""
    program, *arguments = command("mcp", *flags)
    inherited = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    server = mcp.StdioServerParameters(command=program, args=arguments, cwd=home, env=inherited | environment)
    with tempfile.TemporaryFile("w+") as log:
        client = mcp.Client(mcp.stdio_client(server, errlog=log))
        with (
            anyio.from_thread.start_blocking_portal("trio") as portal,
            portal.wrap_async_context_manager(client),
        ):
            yield Agent(portal, client, home)
        log.seek(0)
        assert "Traceback" not in (logged := log.read()), logged
