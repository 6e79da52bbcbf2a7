"""Works out from a page's labelled text how much of each block is content."""

from collections import Counter
from itertools import groupby

from .dataset import words

_GRAM = 3


def content_shares(blocks: list[list[str]], text: str) -> list[float]:
    """For the words of each block, the share that belongs to `text`."""
    true = words(text)
    unused = Counter(true)
    grams = set(zip(*(true[n:] for n in range(_GRAM)), strict=False))
    lines = {tuple(words(line)) for line in text.splitlines()}
    stream = [(word, number) for number, block in enumerate(blocks) for word in block]
    matched = [
        tuple(blocks[number]) in lines if len(blocks[number]) < _GRAM else False for _, number in stream
    ]
    for at in range(len(stream) - _GRAM + 1):
        if tuple(word for word, _ in stream[at : at + _GRAM]) in grams:
            matched[at : at + _GRAM] = [True] * _GRAM
    runs = [list(run) for is_match, run in groupby(range(len(stream)), matched.__getitem__) if is_match]
    found = [0] * len(blocks)
    # Where a page repeats some words, the longest run is the one that the label was taken from.
    for run in sorted(runs, key=len, reverse=True):
        for word, number in (stream[at] for at in run):
            if unused[word]:
                unused[word] -= 1
                found[number] += 1
    return [count / max(1, len(block)) for count, block in zip(found, blocks, strict=True)]
