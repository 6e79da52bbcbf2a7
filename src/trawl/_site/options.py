"""The options of a site crawl that say what to make of its pages."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import attrs

from .._core.errors import ConfigError
from .._output.outputs import PathLike, checked_path
from .._page.document import parse_html, select

CHUNK_SIZE = 2000
TEXT_FIELDS = ("markdown", "text", "words")
METADATA_FIELDS = (
    *("headline", "description", "lang", "canonical", "author"),
    *("published", "modified", "site_name", "image"),
)
FIELDS = (*TEXT_FIELDS, *METADATA_FIELDS, "product", "tables")
_SMALLEST_CHUNK = 50


def _path(given: PathLike | None, name: str, endings: tuple[str, ...] = ("",)) -> Path | None:
    found = None if given is None else checked_path(given, name)
    if found is not None and not found.name.lower().endswith(endings):
        raise ConfigError(f"The {name} file {found} must end in {' or '.join(endings)}.")
    return found


def _markdown_path(given: PathLike | None) -> Path | None:
    return _path(given, "markdown")


def _chunks_path(given: PathLike | None) -> Path | None:
    return _path(given, "chunks", (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz"))


def _warc_path(given: PathLike | None) -> Path | None:
    return _path(given, "warc", (".warc", ".warc.gz"))


def _field_names(given: str | Iterable[str] | None) -> tuple[str, ...]:
    if isinstance(given, str):
        given = given.split(",")
    names = list(given) if isinstance(given, Iterable) else [] if given is None else [given]
    for name in names:
        if not isinstance(name, str) or name.strip() not in FIELDS:
            raise ConfigError(f"fields has no {name!r}. The fields to add are {', '.join(FIELDS)}.")
    return tuple(dict.fromkeys(name.strip() for name in names))


@attrs.frozen(kw_only=True)
class SiteOptions:
    """The checked options. They have the names and meanings of `CrawlSource`'s arguments."""

    changes: bool = False
    compare: Literal["bytes", "text"] = "bytes"
    dedupe: bool = False
    fields: tuple[str, ...] = attrs.field(default=None, converter=_field_names)
    markdown: Path | None = attrs.field(default=None, converter=_markdown_path)
    chunks: Path | None = attrs.field(default=None, converter=_chunks_path)
    chunk_size: int | None = None
    content: str | None = None
    content_exclude: str | None = None
    markdown_links: bool = True
    warc: Path | None = attrs.field(default=None, converter=_warc_path)
    warc_assets: bool = False

    def __attrs_post_init__(self) -> None:
        if self.compare not in ("bytes", "text"):
            raise ConfigError(f"compare must be 'bytes' or 'text', not {self.compare!r}.")
        for name in ("dedupe", "markdown_links", "warc_assets"):
            if not isinstance(value := getattr(self, name), bool):
                raise ConfigError(f"{name} must be True or False, not {value!r}.")
        if self.warc_assets and self.warc is None:
            raise ConfigError("warc_assets has no meaning without warc.")
        if (size := self.chunk_size) is not None:
            if self.chunks is None:
                raise ConfigError("chunk_size has no meaning without chunks.")
            if not isinstance(size, int) or size < _SMALLEST_CHUNK:
                raise ConfigError(
                    f"chunk_size must be a whole number of at least {_SMALLEST_CHUNK}, not {size!r}."
                )
        self._check_text_options()

    def _check_text_options(self) -> None:
        for name, default in (("content", None), ("content_exclude", None), ("markdown_links", True)):
            if getattr(self, name) is not default and not self.needs_text:
                raise ConfigError(
                    f"{name} has no meaning without markdown or chunks, or another option that reads the "
                    "text: fields, compare or dedupe."
                )
        for name, css in (("content", self.content), ("content_exclude", self.content_exclude)):
            if css is not None:
                if not isinstance(css, str):
                    raise ConfigError(f"{name} must be a CSS selector, not {css!r}.")
                select(parse_html(""), css)

    @property
    def gives_text(self) -> bool:
        writes_text = self.markdown is not None or self.chunks is not None
        return writes_text or any(name in TEXT_FIELDS for name in self.fields)

    @property
    def needs_text(self) -> bool:
        return self.gives_text or self.compare == "text" or self.dedupe

    @property
    def data_fields(self) -> tuple[str, ...]:
        """The fields that do not come from the page's text."""
        return tuple(name for name in self.fields if name not in TEXT_FIELDS)

    @property
    def needs_metadata(self) -> bool:
        return self.dedupe or bool(self.data_fields)

    @property
    def is_about_products(self) -> bool:
        """Whether only a page's fields count, and not its text or its bytes."""
        return "product" in self.fields and not self.gives_text and self.compare != "text"

    @property
    def longest_chunk(self) -> int:
        return self.chunk_size or CHUNK_SIZE

    @property
    def compresses_warc(self) -> bool:
        return self.warc is not None and self.warc.suffix.lower() == ".gz"

    def identity(self) -> list[object]:
        """What must be the same on resume, since the earlier pages cannot be read again in another way."""
        made = [each is not None for each in (self.markdown, self.chunks, self.warc)]
        identity: list[object] = [self.changes, made, self.longest_chunk, self.content, self.compresses_warc]
        # These count only when they are set, so that a crawl which was stored without them still resumes.
        optional = ("compare", "dedupe", "fields", "content_exclude", "markdown_links", "warc_assets")
        default = SiteOptions()
        values = ((name, getattr(self, name)) for name in optional)
        return identity + [{name: value} for name, value in values if value != getattr(default, name)]
