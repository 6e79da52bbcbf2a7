"""What a crawl was answered: writing it down without secrets, and finding it again for a replay."""
