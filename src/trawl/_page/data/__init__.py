"""What a document says for machines: JSON-LD, microdata, metadata, dates and sitemaps."""
