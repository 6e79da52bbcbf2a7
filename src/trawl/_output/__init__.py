"""The outputs of a crawl, which are all written from the records in the store."""
