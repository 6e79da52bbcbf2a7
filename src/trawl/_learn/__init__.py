"""Writing a spider from examples, and mending one after a redesign.

- `selectors/` proposes selectors for an element, and says how likely each is to last.
- `learning/` and `repair/` choose among those, each by its own evidence.
- `site` fetches pages for both, and `addresses`, `values` and `item_files` are what else they share.
"""
