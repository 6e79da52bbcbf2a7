"""Stand-ins for the parts of elementpath's functions that would change the whole process."""

from __future__ import annotations

import random
from typing import Any

from elementpath.collations import HTML_ASCII_CASE_INSENSITIVE_COLLATION, UNICODE_CODEPOINT_COLLATION
from elementpath.datatypes import AnyAtomicType
from elementpath.sequences import xlist
from elementpath.xpath_tokens import XPathFunction, XPathMap

COLLATION_AT = {
    **dict.fromkeys(("distinct-values", "min", "max", "sort", "collation-key"), 1),
    **dict.fromkeys(("contains", "starts-with", "ends-with", "substring-before", "substring-after"), 2),
    **dict.fromkeys(("compare", "index-of", "deep-equal", "contains-token"), 2),
}
# For any other, elementpath changes the locale of the whole process.
COLLATIONS = (UNICODE_CODEPOINT_COLLATION, HTML_ASCII_CASE_INSENSITIVE_COLLATION)
WRONG_COLLATION = f"Expected the collation '{COLLATIONS[0]}' or '{COLLATIONS[1]}'."


def checked_argument(token: Any, context: Any, index: int = 0, *more: Any, **options: Any) -> Any:
    """A call through a variable or function-lookup shows its collation only as it runs."""
    value = XPathFunction.get_argument(token, context, index, *more, **options)
    if index == COLLATION_AT[token.symbol] and value is not None and value not in COLLATIONS:
        raise token.error("FOCH0002", WRONG_COLLATION)
    return value


def random_number_generator(token: Any, context: Any = None) -> XPathMap:
    """elementpath's own seeds the random module."""
    return _generator(token.parser, str(token.get_argument(token.context or context, cls=AnyAtomicType)))


def _generator(parser: Any, seed: str) -> XPathMap:
    class Next(XPathFunction):
        """The function that gives the generator of the next random number."""

        nargs = 0
        sequence_types = ("map(xs:string, item())",)

        def __call__(self, *_: Any, **__: Any) -> Any:
            return _generator(parser, str(number))

    class Permute(XPathFunction):
        """The function that shuffles a sequence."""

        nargs = 1
        sequence_types = ("item()*", "item()*")

        def __call__(self, *given: Any, **_: Any) -> Any:
            items = given[0] if isinstance(given[0], list) else [given[0]]
            return xlist(random.Random(seed).sample(items, len(items)))

    number = random.Random(seed).random()
    return XPathMap(parser, {"number": number, "next": Next(parser), "permute": Permute(parser)})
