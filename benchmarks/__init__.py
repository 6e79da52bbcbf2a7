"""trawl against its peers, on loopback. Run with `python -m benchmarks`."""
