"""What a job's good crawls pass on to its next one.

While a crawl runs, all that it learns is only staged, in tables that the next crawl empties. Each file here
has a function `advance`, which moves its part into the history once the crawl is known to be good.
"""
