"""Finding selectors for the elements that hold a value.

- `tree` indexes a page, so that thousands of selectors can be tried on it.
- `spots` finds the places where a value stands.
- `paths` has the selectors themselves, which can be written as CSS or XPath.
- `steps` and `proposals` list the selectors that lead to an element, and `names` judges their words.
- `cover` chooses one for a set of elements, such as a listing's rows or links.
"""
