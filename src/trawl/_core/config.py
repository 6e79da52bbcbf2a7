"""The settings of a crawl."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import timedelta
from typing import Any, Self, TypeVar

import attrs

from . import urls
from .errors import ConfigError
from .headers import checked_value
from .scope import CrawlScope
from .version import __version__

T = TypeVar("T")


def _setting(default: object, convert: Callable[[Any], object], *, optional: bool = False) -> Any:
    """A field whose converter raises ValueError with what it wanted, which gets the field's name."""

    def named(value: Any, field: attrs.Attribute[Any]) -> Any:
        if optional and value is None:
            return None
        try:
            return convert(value)
        except ConfigError as error:
            raise ConfigError(f"{field.name}: {error}") from None
        except ValueError as wanted:
            raise ConfigError(f"{field.name} must be {wanted}, not {value!r:.80}.") from None

    converter = attrs.Converter(named, takes_field=True)
    return attrs.field(default=default, converter=converter)


def _whole(least: float) -> Callable[[object], int]:
    def convert(value: object) -> int:
        if isinstance(value, bool) or not isinstance(value, int) or value < least:
            raise ValueError("a whole number" + (f" of at least {least}" if least >= 0 else ""))
        return value

    return convert


def _number(value: object, wanted: str, *, zero: bool) -> float:
    number = isinstance(value, int | float) and not isinstance(value, bool)
    if not number or not 0 <= value < math.inf or not (value or zero):  # type: ignore[operator]
        raise ValueError(wanted)
    return float(value)  # type: ignore[arg-type]


def _seconds(value: object, *, zero: bool = True) -> float:
    wanted = "a number of seconds or a timedelta, " + ("0 or more" if zero else "above 0")
    return _number(value.total_seconds() if isinstance(value, timedelta) else value, wanted, zero=zero)


def _instance(kind: type[T], wanted: str) -> Callable[[object], T]:
    def convert(value: object) -> T:
        if not isinstance(value, kind):
            raise ValueError(wanted)
        return value

    return convert


_flag = _instance(bool, "True or False")
_mapping = _instance(Mapping, "a mapping with URLs as keys")  # type: ignore[type-abstract]


def _strings(value: object) -> tuple[str, ...]:
    found = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    if not all(isinstance(each, str) for each in found):
        raise ValueError("a string or a list of strings")
    return found


def _extensions(value: object) -> tuple[str, ...]:
    found = tuple(each.strip().lstrip("*.").lower() for each in _strings(value))
    if not all(found):
        raise ValueError('extensions such as "md" or ".md"')
    return found


def _statuses(value: object) -> frozenset[int]:
    found: list[Any] = list(value) if isinstance(value, Iterable) else [value]
    if not found or not all(isinstance(each, int) and 100 <= each <= 999 for each in found):
        raise ValueError("one or more HTTP statuses")
    return frozenset(map(int, found))


def _agent(value: object) -> str:
    if not (agent := checked_value("It", value)):
        raise ValueError("a name such as 'examplebot/1.0'")
    return agent


def _validators(value: object) -> dict[str, str]:
    return {urls.url_key(url): checked_value("An ETag", etag) for url, etag in _mapping(value).items()}


def _edges(value: object) -> dict[str, tuple[str, ...]]:
    return {
        urls.url_key(url): tuple(urls.bare(urls.absolute(link)) for link in _strings(links))
        for url, links in _mapping(value).items()
    }


def _patterns(value: object) -> tuple[str, ...]:
    given: Iterable[Any] = (
        [value] if isinstance(value, str | re.Pattern) or not isinstance(value, Iterable) else value
    )
    found = []
    for each in given:
        try:
            pattern = re.compile(each)
        except (re.error, TypeError) as error:
            raise ConfigError(f"{each!r} is not a regular expression: {error}.") from None
        # The patterns are kept as text, since they are part of a crawl's stored identity.
        flags = "".join(name for name in "aimsx" if pattern.flags & getattr(re, name.upper()))
        found.append(
            f"(?{flags}){pattern.pattern}" if flags and not isinstance(each, str) else pattern.pattern
        )
    return tuple(found)


def _field_names(value: object) -> tuple[str, ...]:
    if not (found := _strings(value)) or not all(found):
        raise ValueError("a field's name, or a list of names")
    return found


def _share(value: object) -> float:
    if (share := _number(value, wanted := "a share from 0 to 1, such as 0.9", zero=True)) > 1:
        raise ValueError(wanted)
    return share


def _shares(value: object) -> dict[str, float]:
    if not isinstance(value, Mapping) or not all(isinstance(name, str) for name in value):
        raise ValueError("a mapping of field names to shares, such as {'price': 0.9}")
    return {name: _share(share) for name, share in value.items()}


@attrs.frozen
class Expect:
    """What a good crawl looks like. A crawl that falls short sets `result.unmet` and keeps the last output.

    `filled` gives, for each field, the least share of items in which it is not empty. `max_drop` is the
    largest share by which the number of items may fall since the last good crawl.
    """

    min_items: int | None = _setting(None, _whole(0), optional=True)
    max_failed_share: float | None = _setting(None, _share, optional=True)
    filled: Mapping[str, float] = _setting({}, _shares)
    max_drop: float | None = _setting(None, _share, optional=True)


@attrs.frozen
class AutoThrottle:
    """Pace each host by how fast it answers, aiming at `target_concurrency` requests in flight."""

    start_delay: float = _setting(5.0, _seconds)
    max_delay: float = _setting(60.0, _seconds)
    target_concurrency: float = _setting(1.0, lambda value: _number(value, "a number above 0", zero=False))


class _RemembersArguments:
    """Keeps the names of the settings that were given, since a value that equals the default is one too."""

    __slots__ = ("_given",)
    _given: tuple[str, ...]

    def __new__(cls, *positional: Any, **named: Any) -> Self:
        made = super().__new__(cls)
        object.__setattr__(made, "_given", tuple(named))
        return made


@attrs.frozen(kw_only=True, repr=False)
class CrawlConfig(_RemembersArguments):
    """The settings shared by all three kinds of crawl. Times are seconds or timedeltas."""

    max_depth: int | None = _setting(None, _whole(0), optional=True)
    max_pages: int | None = _setting(None, _whole(0), optional=True)
    max_items: int | None = _setting(None, _whole(0), optional=True)
    scope: CrawlScope | None = _setting(None, _instance(CrawlScope, "a CrawlScope"), optional=True)
    require_path_contains: Iterable[str] = _setting((), _strings)
    index_path_contains: Iterable[str] = _setting((), _strings)
    accept_extensions: Iterable[str] = _setting((), _extensions)
    concurrency: int = _setting(16, lambda value: max(1, _whole(-math.inf)(value)))
    per_host: int = _setting(8, _whole(1))
    min_delay: float = _setting(0.0, _seconds)
    host_delay: float = _setting(0.0, _seconds)
    autothrottle: AutoThrottle | None = _setting(
        None, _instance(AutoThrottle, "an AutoThrottle"), optional=True
    )
    timeout: float = _setting(30.0, lambda value: _seconds(value, zero=False))
    max_bytes: int | None = _setting(50 * 2**20, _whole(1), optional=True)
    max_retries: int = _setting(3, _whole(0))
    max_blocked_retries: int = _setting(3, _whole(0))
    allowed_response_codes: Iterable[int] = _setting(frozenset(range(200, 300)), _statuses)
    allow_redirects: bool = _setting(True, _flag)
    respect_robots: bool = _setting(True, _flag)
    user_agent: str = _setting(f"trawl/{__version__}", _agent)
    validators: Mapping[str, str] = _setting({}, _validators)
    known_edges: Mapping[str, Iterable[str]] = _setting({}, _edges)
    dev_cache: bool = _setting(False, _flag)
    block_private_addresses: bool | None = _setting(None, _flag, optional=True)
    patience: float = _setting(600.0, _seconds)
    max_time: float | None = _setting(None, lambda value: _seconds(value, zero=False), optional=True)
    referer: bool = _setting(True, _flag)
    retry_posts: bool = _setting(False, _flag)
    deny: Iterable[str] = _setting((), _patterns)
    ignore_params: Iterable[str] = _setting((), _strings)
    ignore_tracking_params: bool | None = _setting(None, _flag, optional=True)
    respect_meta_robots: bool = _setting(False, _flag)
    processes: int = _setting(1, _whole(1))
    callback_timeout: float | None = _setting(None, lambda value: _seconds(value, zero=False), optional=True)
    item_key: Iterable[str] | None = _setting(None, _field_names, optional=True)
    expect: Expect | None = _setting(None, _instance(Expect, "an Expect"), optional=True)

    def __repr__(self) -> str:
        default = CrawlConfig()
        names = [field.name for field in attrs.fields(CrawlConfig)]
        changed = [name for name in names if getattr(self, name) != getattr(default, name)]
        return f"CrawlConfig({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"


def chosen_settings(config: CrawlConfig) -> set[str]:
    """The names of the settings that its user has chosen."""
    names, given = list(attrs.fields_dict(CrawlConfig)), list(config._given)
    if len(given) == len(names):
        # `attrs.evolve` has made it. That gives the changes first, and then the other fields in their order.
        place = len(names)
        while given and names.index(given[-1]) < place:
            place = names.index(given.pop())
    default = CrawlConfig()
    return {name for name in names if name in given or getattr(config, name) != getattr(default, name)}


def checked_config(config: object) -> CrawlConfig:
    if config is None:
        return CrawlConfig()
    if not isinstance(config, CrawlConfig):
        raise ConfigError(f"config must be a CrawlConfig, not {type(config).__name__}.")
    return config
