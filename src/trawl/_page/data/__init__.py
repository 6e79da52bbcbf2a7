"""The data in a document: JSON-LD, metadata, products, tables, script state, the next page and sitemaps."""
