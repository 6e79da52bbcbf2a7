"""Scores main-content extraction on labelled pages, and trains its model. See docs/guides/text.md."""
