"""A crawl in a PostgreSQL schema, which a fleet of workers may share."""
