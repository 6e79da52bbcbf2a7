"""The tools of `trawl mcp`. Their caller is a model that reads untrusted pages, so it is not trusted."""
