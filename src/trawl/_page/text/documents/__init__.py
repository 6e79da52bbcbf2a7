"""Converts PDFs, Office files and EPUBs, each in a process of its own.

`process.py` starts that process, and `worker.py` is its program. There, `pdf/` or `office.py` has a library
read the document and writes what it found as HTML, of which the converter for pages makes Markdown.
"""
