"""What a site crawl makes beside its pages: Markdown files, chunks and an archive."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import attrs

from .._core.errors import ConfigError
from .._core.serialise import Record, dumps
from .._core.threads import Threads
from .._handler.builder import PageBuilder
from .._output.appended import JsonLines, Warc
from .._output.folder import MarkdownFolder
from .._output.outputs import PathLike, checked_path
from .._output.sink import Sink
from .._page.document import Document, select
from .._page.markdown import Section, joined, plain_sections, sections, written_sections
from .._page.response import Response
from .chunks import chunks
from .page import Page
from .warc import warc_record

CHUNK_SIZE = 2000
_SMALLEST_CHUNK = 50
_INLINE_BYTES = 2**20


@attrs.frozen
class Products:
    changes_only: bool
    markdown: Path | None
    chunks: Path | None
    chunk_size: int
    content: str | None
    warc: Path | None

    @classmethod
    def checked(
        cls,
        changes_only: bool,
        markdown: PathLike | None,
        chunks: PathLike | None,
        chunk_size: int | None,
        content: str | None,
        warc: PathLike | None,
    ) -> Products:
        def path(given: PathLike | None, name: str, endings: tuple[str, ...] = ("",)) -> Path | None:
            found = None if given is None else checked_path(given, name)
            if found is not None and not found.name.lower().endswith(endings):
                raise ConfigError(f"The {name} file {found} must end in {' or '.join(endings)}.")
            return found

        if chunk_size is not None and chunks is None:
            raise ConfigError("chunk_size has no meaning without chunks.")
        if chunk_size is not None and (not isinstance(chunk_size, int) or chunk_size < _SMALLEST_CHUNK):
            raise ConfigError(
                f"chunk_size must be a whole number of at least {_SMALLEST_CHUNK}, not {chunk_size!r}."
            )
        if content is not None:
            if markdown is None and chunks is None:
                raise ConfigError("content has no meaning without markdown or chunks.")
            if not isinstance(content, str):
                raise ConfigError(f"content must be a CSS selector, not {content!r}.")
            select(Document("", "", "utf-8").tree, content)
        return cls(
            changes_only,
            path(markdown, "markdown"),
            path(chunks, "chunks", (".jsonl", ".ndjson")),
            chunk_size or CHUNK_SIZE,
            content,
            path(warc, "warc", (".warc", ".warc.gz")),
        )

    @property
    def needs_text(self) -> bool:
        return self.markdown is not None or self.chunks is not None

    @property
    def _compressed(self) -> bool:
        return self.warc is not None and self.warc.suffix.lower() == ".gz"

    def identity(self) -> list[object]:
        """A resumed crawl cannot make for its earlier pages what it did not make at the time."""
        made = [each is not None for each in (self.markdown, self.chunks, self.warc)]
        return [self.changes_only, made, self.chunk_size, self.content, self._compressed]

    def sinks(self) -> list[Sink]:
        kinds = (
            (MarkdownFolder, self.markdown, "markdown"),
            (JsonLines, self.chunks, "chunks"),
            (Warc, self.warc, "warc"),
        )
        return [kind(path, channel) for kind, path, channel in kinds if path is not None]

    def text_of(self, response: Response) -> list[Section]:
        if response._kind == "html":
            chosen = self.content is not None and sections(response._parse(), self.content)
            return chosen or sections(response._parse(), None)
        if response._kind == "markdown":
            return written_sections(response.text)
        return plain_sections(response.text) if response._kind == "text" else []

    def records(self, page: Page, text: Sequence[Section]) -> list[Record]:
        found = []
        if self.markdown is not None:
            front = "".join(
                f"{name}: {_quoted(value)}\n" for name, value in (("url", page.url), ("title", page.title))
            )
            is_text = page.change != "removed" and page.kind in ("html", "markdown", "text")
            found.append(
                Record(
                    "markdown", dumps([page.url, f"---\n{front}---\n\n{joined(text)}" if is_text else None])
                )
            )
        if self.chunks is not None and not (self.changes_only and page.change == "unchanged"):
            found += [
                Record("chunks", dumps(each)) for each in chunks(page.url, page.title, text, self.chunk_size)
            ]
        return found

    async def archive(self, builder: PageBuilder) -> None:
        if self.warc is not None and (reply := builder.http_response) is not None:
            arguments = (builder.request.url, reply, self._compressed)
            large = len(reply.raw or b"") > _INLINE_BYTES
            blob = await Threads(1).run(warc_record, *arguments) if large else warc_record(*arguments)
            builder.add_records(Record("warc", "", blob))


def _quoted(value: str | None) -> str:
    """A JSON string is a YAML one, once what YAML cannot print is escaped too."""
    text = json.dumps(value, ensure_ascii=False)
    return "".join(each if each.isprintable() or each > "\uffff" else f"\\u{ord(each):04x}" for each in text)
