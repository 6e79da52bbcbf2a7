"""Plain data, pure rules and the few helpers that every layer needs."""
