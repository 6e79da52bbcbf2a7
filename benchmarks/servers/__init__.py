"""The servers that the contestants talk to. Each listens on loopback addresses only."""
