"""The only truth about a crawl: its requests, items and counters."""
