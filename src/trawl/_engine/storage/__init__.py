"""Opening, judging and ending a crawl, in a directory or in PostgreSQL."""
