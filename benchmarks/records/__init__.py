"""Scores `metadata()`, `product()` and `next_page()` on labelled pages, beside other libraries."""
