"""The front end for crawls written as code."""
