"""The front end for crawls written as one expression."""
