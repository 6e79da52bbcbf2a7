"""parsel's selectors, answered from the tree that a page's links are read from.

parsel needs an lxml tree, which costs several times what turbohtml's does. So a query runs on the
turbohtml tree whenever the answer is known to be the same, and on lxml otherwise.

- `shape` gives the turbohtml tree the shape that lxml's would have, and `differences` finds the pages
  for which that cannot be done. `source` reads from the page's text what the tree does not keep.
- `xpath` and `css` compile a query once, and decide which tree can answer it.
- `serialise` writes an element's markup as lxml does.
- `trees` holds the two trees of a page, and `pairing` finds an element of one in the other.
- `results` has the `Selector` and `SelectorList` classes that a spider gets.
- `roots` makes the first selector of a page, and `links` reads the links in a selector.
"""
