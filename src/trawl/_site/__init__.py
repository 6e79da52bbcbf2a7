"""The front end for crawls given as configuration."""
