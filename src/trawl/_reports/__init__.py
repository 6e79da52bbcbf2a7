"""What there is to say about a crawl, as plain data. Printing it is the command line's job."""
