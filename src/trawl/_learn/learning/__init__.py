"""Writing a spider from examples.

- `examples` checks what the user gave, and `learner` takes it through the steps below.
- `neighbours` finds more pages of the same kind, and the links that lead to them.
- `listings` decides whether an example is one of several rows, and finds the others and the next page.
- `fields` chooses how to read one field, among the `readings` of elements and the `data_paths` of scripts.
- `program` writes the code.
"""
