"""The front end that checks links. It reads a site as `_site` does."""
