"""The types and pure rules that every other package uses: settings, requests, URLs, errors and results."""
