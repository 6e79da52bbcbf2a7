"""parsel's selectors, answered from the tree that a browser builds of a page.

turbohtml holds that tree, and runs the common queries. For the rare ones, and for a caller who wants
lxml's elements, the tree is copied into lxml node for node. So an answer is the same from either.

- `shape` takes out of the tree what the page did not write, such as an implied `tbody`.
- `source` reads from the page's text which attributes have no value.
- `xpath` and `css` compile a query once, and decide whether turbohtml can run it.
- `copies` copies nodes into lxml, and `tree` holds a page's tree together with its copy.
- `entities` lets an XML parser read HTML's entities.
- `results` has the `Selector` and `SelectorList` classes that a spider gets.
"""
