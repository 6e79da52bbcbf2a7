"""A crawl in a directory, which one process has to itself."""
