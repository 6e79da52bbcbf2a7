"""How likely a class, an id or an attribute's value is to mean something, and so to last."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

import attrs

from .tree import Node

MEANINGFUL = 1.5
_APT, _LAYOUT, _GENERATED, _OF_ONE_PAGE = 0.5, 4.5, 8.0, 10.0
_MISLEADING = 2.0
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_]+")
_SYNONYMS = (
    "title name headline heading h1",
    "author byline by creator writer attribution",
    "date published time posted pubdate datetime",
    "price amount cost",
    "tag keyword label topic",
    "category categorie section",
    "description summary excerpt intro dek",
    "step instruction direction method preparation",
    "image img photo picture thumbnail",
    "brand manufacturer vendor maker",
    "availability stock",
    "next older",
    "row item card entry post article product result",
)
# Elements with these names hold something like the wanted value, but of another item or another time.
_OTHER_THINGS = re.compile(
    r"related|similar|recommend\w*|sidebar|widget|comment|breadcrumb|prev|previou|recent|popular|share|menu"
)
_OTHER_VERSIONS = frozenset(
    ("modified", "updated", "edited", "history", "old", "was", "former", "previou", "yesterday", "compare")
)
_LAYOUT_NAME = re.compile(
    r"""(?: [mp][trblxyse]? | [whd] | col | cols | row | grid | flex | gap | span | order | text | font | bg
        | border | rounded | shadow | align | justify | items | self | float | pull | is | has | u | no | fa
        | space | leading | tracking | max | min | overflow | position | size | color | display | z | js
        ) - .*
    | col | columns? | row | grid | flex | block | inline(?:-\w+)? | relative | absolute | left | right
    | center | clear | clearfix | cf | container(?:-fluid)? | wrap | wrapper | inner | outer | bold | italic
    | small | large | tiny | uppercase | hidden | visible | active | selected | first | last | odd | even
    | group | btn | fa[brs]?
    """,
    re.X | re.I,
)
_TOOL_PREFIX = re.compile(r"(?:css|sc|jsx|svelte|astro|emotion|ng|styled)-")


@attrs.frozen
class Hints:
    """The words that suit what is being looked for, and those of the values, which suit only one page."""

    apt: frozenset[str] = frozenset()
    of_values: frozenset[str] = frozenset()
    given: frozenset[str] = frozenset()  # those of `apt` that are no mere synonyms

    @classmethod
    def of(cls, names: Iterable[str], values: Iterable[str] = ()) -> Hints:
        apt = {word for name in names for word in words_of(name) if len(word) > 1}
        given = frozenset(apt)
        for group in map(str.split, _SYNONYMS):
            if not apt.isdisjoint(group):
                apt.update(group)
        of_values = {
            word for value in values if len(value) < 200 for word in words_of(value) if len(word) > 3
        }
        return cls(frozenset(apt), frozenset(of_values - apt), given)

    def on_page_with(self, values: Iterable[str]) -> Hints:
        return attrs.evolve(self, of_values=Hints.of([], values).of_values - self.apt)

    def suit(self, name: str) -> bool:
        return not self.apt.isdisjoint(words_of(name))


@functools.lru_cache(maxsize=8192)
def words_of(name: str) -> tuple[str, ...]:
    """In lower case, and without the s of a plural."""
    words = (word.lower() for word in _WORD.findall(name))
    return tuple(word.removesuffix("s") if len(word) > 3 else word for word in words)


def cost_of_name(name: str, hints: Hints) -> float:
    words = words_of(name)
    length = len(name) / 100
    if is_generated(name):
        return _GENERATED + length
    own_words = sum(word in hints.of_values for word in words)
    if own_words >= 2 or (own_words and len(hints.of_values) <= 2 and len(words) > 1):
        return _OF_ONE_PAGE
    if hints.suit(name) and not (name in ("row", "label") or name.startswith(("is-", "has-", "text-"))):
        return (
            _APT
            + 0.3 * hints.given.isdisjoint(words)
            + length
            + _MISLEADING * _has_other_version(words, hints)
        )
    if _LAYOUT_NAME.fullmatch(name):
        return _LAYOUT + length
    return MEANINGFUL + length + any(map(str.isdigit, name)) + _MISLEADING * _has_other_version(words, hints)


@functools.lru_cache(maxsize=8192)
def is_generated(name: str) -> bool:
    """Whether a build tool or a database seems to have made the name."""
    if _TOOL_PREFIX.match(name) or re.search(r"\d{3}|[-_]\d\d$", name):
        return True
    return any(map(_is_random, re.split(r"[-_:./ ]+", name)))


def _is_random(chunk: str) -> bool:
    if len(chunk) < 5:
        return False
    if re.search(r"\d[A-Za-z]+\d|[A-Za-z]\d+[A-Za-z]|^\d+[A-Za-z]{3}", chunk):
        return True
    words = _WORD.findall(chunk)
    return len(words) > len(chunk) / 2.6 or not re.search(r"[aeiouy]|[^\x00-\x7f]", chunk, re.I)


def cost_of_place(node: Node, scope: Node, hints: Hints) -> float:
    """A value in a menu or among the teasers is there by chance."""
    for each in node.lineage(scope):
        if each is scope or each.tag == "body":
            break
        words = [word for name in names_of(each) for word in words_of(name) if word not in hints.apt]
        is_small = each.folded_length < scope.folded_length / 2
        if is_small and (each.tag in ("nav", "aside") or any(map(_OTHER_THINGS.fullmatch, words))):
            return _MISLEADING
    return 0.0


def is_other_version(node: Node, hints: Hints) -> bool:
    """Whether an element seems to hold a former price or the date of an edit, which was not asked for."""
    near = list(node.lineage())[:2]
    words = [word for each in near for name in names_of(each) for word in words_of(name)]
    if any(word in words for word in ("published", "created")):
        return False
    return any(each.tag in ("del", "s", "strike") for each in near) or _has_other_version(words, hints)


def names_of(node: Node) -> list[str]:
    named = (node.attributes.get(name) for name in ("id", "itemprop", "property", "name", "rel"))
    return [*node.classes, *filter(None, named)]


def _has_other_version(words: Iterable[str], hints: Hints) -> bool:
    return hints.apt.isdisjoint(_OTHER_VERSIONS) and not _OTHER_VERSIONS.isdisjoint(words)
