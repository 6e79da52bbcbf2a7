"""A page's main content in a site crawl: extracting it, and comparing it with the last crawl's."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from .._core.errors import FetchError
from .._page.kinds import BINARY_KINDS
from .._page.response import Response
from .._page.text import Section, joined, page_sections, plain_text
from .._page.text.documents.process import convert_in_task
from .history import PageHistory, sections_of
from .options import SiteOptions

# Raise this when a release extracts other text from the same page. Stored text is then read again.
EXTRACTOR_VERSION = 3
_WORD = re.compile(r"\w+")
_LINK_TARGET = re.compile(r"(?<=\]\()https?://[^\s)]+")
_LONGEST_NOTICE = 200


def extraction_of(options: SiteOptions) -> list[Any]:
    """All that decides a page's text, apart from its body. It is stored beside the text."""
    return [EXTRACTOR_VERSION, options.content, options.content_exclude, options.markdown_links]


def has_current_text(history: PageHistory, options: SiteOptions) -> bool:
    return "text" in history and history["text"][0] == extraction_of(options)


async def extract(response: Response, options: SiteOptions) -> list[Any]:
    """The value of a page history's `text`."""
    if response.kind in BINARY_KINDS:
        return await _extract_document(response, options)
    sections: list[Section] = []
    if options.content is not None:
        sections = _sections(response, options.content, options)
    sections = sections or _sections(response, None, options)
    return [extraction_of(options), [list(each) for each in sections]]


async def _extract_document(response: Response, options: SiteOptions) -> list[Any]:
    """For a document that cannot be read, the value has a third part, which says why."""
    try:
        sections = await convert_in_task(response.document, links=options.markdown_links)
    except FetchError as error:
        # If the fault is not the document's, the text does not count as extracted. The outputs then keep
        # what they have, and the next crawl reads the document again.
        extraction = None if error._transient else extraction_of(options)
        return [extraction, [], str(error)]
    return [extraction_of(options), [list(each) for each in sections]]


def why_unread(history: PageHistory) -> str | None:
    """Why a document gave no text, as a sentence."""
    _, _, *why = history["text"]
    return why[0] if why else None


def has_gained_text(old: PageHistory, new: PageHistory) -> bool:
    """Whether a document has been read that an earlier crawl could not read, or took for something else."""
    if "text" not in old or new["kind"] not in BINARY_KINDS or not sections_of(new):
        return False
    return old["kind"] != new["kind"] or not sections_of(old)


def _sections(response: Response, css: str | None, options: SiteOptions) -> list[Section]:
    return page_sections(
        response.document, css, exclude=options.content_exclude, links=options.markdown_links
    )


def is_blank(sections: Sequence[Section]) -> bool:
    """Whether a page has no text, or only a notice that it needs JavaScript."""
    if sum(len(each.text) for each in sections) > _LONGEST_NOTICE:
        return False
    text = joined(sections).lower()
    return not _WORD.search(text) or bool(
        re.search(r"(enable|requires?|needs?) javascript|^loading\W*$", text)
    )


def stable_text(old: list[Any], new: list[Any], without_ignored: Callable[[str], str]) -> list[Any]:
    """The old text if the new one differs only by ignored parameters in its links, such as a session id."""

    def cleaned(text: list[Any]) -> list[Any]:
        return [
            (*heading, _LINK_TARGET.sub(lambda target: without_ignored(target[0]), markdown))
            for *heading, markdown in text[1]
        ]

    return old if old[0] == new[0] and old[1] != new[1] and cleaned(old) == cleaned(new) else new


def has_same_text(old: PageHistory, new: PageHistory, response: Response) -> bool:
    """Whether a page whose bytes have changed still has the same main content."""
    if "text" not in old or "text" not in new or old["kind"] != new["kind"]:
        return False
    before, after = sections_of(old), sections_of(new)
    if new["kind"] != "html" and not after:
        return False  # It has no text to go by.
    if old["text"][0] == new["text"][0]:
        return joined(before) == joined(after)
    if new["kind"] in BINARY_KINDS:
        return _words(before) == _words(after)
    # The old text was extracted in another way, and its page is gone. Nothing was added if it has every word
    # of the new text, and nothing was deleted if the page still has every word of it.
    return _words(after) <= _words(before) <= _words(page_sections(response.document, "body"))


def _words(sections: Sequence[Section]) -> Counter[str]:
    return Counter(_WORD.findall(plain_text(list(sections))))
