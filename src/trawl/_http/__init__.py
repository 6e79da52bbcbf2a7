"""The network: transports, decoding, sessions and cookies."""
