"""Comparing what a callback gives with the baseline."""

from __future__ import annotations

import contextlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import attrs

from ..._core.errors import TrawlError
from ..._core.request import Request
from ..._core.serialise import item_json
from ..values import folded
from .baseline import Baseline, Flat, OldItem, flat
from .harness import CallbackPage, Run

ENOUGH = 0.6  # of the old values. Some will have changed, but a selector for something else gives far fewer.
_FEWEST = 3
_MOST_GAINED = 0.4
_CLEAR_GAIN = 0.15


class Output(NamedTuple):
    """An item, or the part of one that a request carries on to its page."""

    fields: Flat
    owner: OldItem | None  # the old item that its page or its request is for
    page: CallbackPage
    is_part: bool = False


@attrs.define
class Tally:
    """How one field's values compare, in the items that the good crawl had too."""

    pairs: list[tuple[tuple[str, ...], tuple[str, ...]]] = attrs.Factory(list)  # old and new, not both empty
    same: list[tuple[str, ...]] = attrs.Factory(list)
    unpaired: list[tuple[str, ...]] = attrs.Factory(list)  # the values in new items
    blank: int = 0  # how many items had no value, and have none

    @property
    def share(self) -> float:
        return len(self.same) / len(self.pairs) if self.pairs else 0.0

    @property
    def lost(self) -> int:
        """How many items had a value and now have none."""
        return sum(not new for _, new in self.pairs)

    @property
    def invents(self) -> bool:
        """Whether an optional field now has a value in many of the items that had none."""
        gained = sum(not old for old, _ in self.pairs)
        return gained > max(1, (gained + self.blank) * _MOST_GAINED)

    def beats(self, present: Tally) -> bool:
        """Values change, so a selector that works in part gives way only to one that is clearly better."""
        gain = len(self.same) - len(present.same)
        fills_gaps = present.lost - self.lost >= 2
        return (
            gain >= (_CLEAR_GAIN * len(present.pairs) if present.same and not fills_gaps else 0) and gain > 0
        )

    @property
    def is_empty(self) -> bool:
        return not any(new for _, new in self.pairs) and not any(self.unpaired)

    def is_convincing(self, old_count: int, *, is_aptly_named: bool) -> bool:
        """Whether so many old values cannot have come back by chance. `old_count` items had the field."""
        if self.share < ENOUGH or self.invents or len(self.same) < min(_FEWEST, old_count):
            return False
        ((commonest, _),) = Counter(old for old, _ in self.pairs).most_common(1)
        rarer = sum(old != commonest for old, _ in self.pairs)
        if rarer >= 2:  # Giving the commonest value every time must not be enough.
            return sum(old != commonest for old in self.same) >= rarer / 2
        if len(self.same) >= _FEWEST:
            return is_aptly_named
        # One or two numbers may stand anywhere, as yesterday's price does. Where most items have none, those
        # that are rightly empty count too.
        is_specific = all(sum(map(str.isalpha, " ".join(old))) >= 5 for old in self.same)
        return is_specific or (len(self.same) == len(self.pairs) == 2 and self.blank >= _FEWEST)


def owner_of(page: CallbackPage, baseline: Baseline) -> OldItem | None:
    """The old item that a page is about, by its URL or else by its heading."""
    if known := baseline.at(page.url) or baseline.at(page.request.url):
        return known
    if page.tree is None:
        return None
    headings = {baseline.named(node.folded) for node in page.tree.by_tag["h1"]} - {None}
    title = "".join(folded(node.text) for node in page.tree.by_tag["title"][:1])
    named = [each for each in headings if each and folded(each.fields[baseline.key or ""][0]) in title]
    return named[0] if len(named) == 1 else None


def outputs_of(runs: Iterable[Run], baseline: Baseline) -> Iterator[Output]:
    for run in runs:
        owner = owner_of(run.page, baseline) if len(run.items) == 1 else None
        yield from (Output(flat(item), owner, run.page) for item in run.items)
        for request in run.requests:
            if (request.cb_kwargs or request.meta) and (old := baseline.at(request.url)) is not None:
                yield Output(_carried(request, old), old, run.page, is_part=True)


def _carried(request: Request, old: OldItem) -> Flat:
    """Those of the old item's values that the request has, under whatever names."""
    with contextlib.suppress(TrawlError, TypeError, ValueError):
        carried = flat(json.loads(item_json({**request.meta, **request.cb_kwargs})))
        values = [sorted(texts) for texts in carried.values()]
        return {name: texts for name, texts in old.fields.items() if sorted(texts) in values}
    return {}


def tally_of(name: str, outputs: Sequence[Output], baseline: Baseline) -> Tally:
    tally, seen = Tally(), set[OldItem]()
    owners = {output.owner for output in outputs}
    for output in outputs:
        new = output.fields.get(name, ())
        # A field must not be the witness for itself, as long as there is another.
        old_item = output.owner or baseline.like(output.fields, but=name) or baseline.like(output.fields)
        if old_item is None or (output.owner is None and old_item in owners):
            tally.unpaired.append(new)
            continue
        old = old_item.fields.get(name, ())
        is_own_address = new == (output.page.url,) and old_item.page in (None, *old)
        if old or new:
            tally.pairs.append((old, new))
        else:
            tally.blank += 1
        # An item that comes twice is right only once.
        if old and old_item not in seen and (is_own_address or baseline.are_same(old, new)):
            tally.same.append(old)
            seen.add(old_item)
    return tally
