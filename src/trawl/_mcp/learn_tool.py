"""The tool that writes a spider."""

from __future__ import annotations

from typing import Annotated

import trio
from pydantic import BaseModel, Field

from .._core.errors import ConfigError
from .._learn.learning.examples import MOST_EXAMPLES, example_of
from .._learn.learning.learner import learn
from .answers import LONGEST_CONTENT, Answer, answer, sendable
from .network import PublicWeb, guarded_config

_ITEMS_SHOWN = 8


class GivenExample(BaseModel):
    """One item, as a page shows it."""

    url: str = Field(description="A page with one item, or a listing of which this is one row.")
    values: dict[str, str | list[str]] = Field(description="Each field's name, and its text on the page.")


class LearnTool:
    """The docstring of a tool, and the descriptions of its arguments, are what the model reads."""

    def __init__(self, web: PublicWeb) -> None:
        self._web = web
        self._one_at_a_time = trio.Lock()  # Learning computes for seconds.

    async def learn_spider(
        self,
        examples: Annotated[
            list[GivenExample],
            Field(min_length=1, max_length=MOST_EXAMPLES, description="One is usually enough."),
        ],
        start: Annotated[
            str | None, Field(description="The listing at which the spider is to start.")
        ] = None,
    ) -> Answer:
        """Write the Python code of a trawl spider that finds values like the examples on a site's pages.

        The answer has the code, and what it gives on a few pages. Save it, and run it with `trawl run`.
        """
        given = [example_of(each.url, each.values) for each in examples]
        config = guarded_config(patience=0, max_retries=1, max_blocked_retries=0)
        async with self._one_at_a_time:
            learnt = await learn(given, start=start, config=config, sessions=self._web)
        if len(learnt.code) > LONGEST_CONTENT:
            raise ConfigError("The spider would be too long for an answer. Ask for fewer fields.")
        facts = {
            "example_is": "a row of a listing" if learnt.is_listing else "the one item of its page",
            "pages_tried": learnt.pages,
            "items_found": len(learnt.items),
            "first_items": learnt.items[:_ITEMS_SHOWN],
            "remarks": learnt.remarks,
        }
        return answer(facts, sendable(learnt.code))
