"""Works out the little of a page's styling that changes its text.

`sheets` reads the rules in the page's own `style` elements, with `media` to say which of them hold on a
desktop. `matching` finds each rule's elements, and `cascade` decides between the rules.
"""

from .cascade import Styles, styles_of

__all__ = ["Styles", "styles_of"]
