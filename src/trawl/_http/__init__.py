"""The network: transports, decoding, sessions, cookies, robots.txt, the dev cache and the browser."""
