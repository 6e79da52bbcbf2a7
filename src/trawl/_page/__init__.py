"""Reading a fetched page: its text, trees, selectors, links, forms and Markdown."""
