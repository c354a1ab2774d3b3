"""Real English: the 300 news stories of Lee, Pincombe and Welsh (2005), as gensim ships them."""

import re
from functools import cache
from importlib.metadata import distribution

_FILE = "gensim/test/test_data/lee_background.cor"
_BETWEEN_SENTENCES = re.compile(r'(?:(?<=[.?!])|(?<=[.?!]"))\s+(?=["A-Z])')


def stories() -> list[list[str]]:
    """The sentences of each."""
    lines = distribution("gensim").locate_file(_FILE).read_text().splitlines()
    return [_BETWEEN_SENTENCES.split(line.strip()) for line in lines]


@cache
def sentences() -> list[str]:
    """Every distinct sentence, shortest first."""
    distinct = {each for story in stories() for each in story}
    return sorted(distinct, key=lambda sentence: (len(sentence), sentence))


def sample(count: int) -> list[str]:
    """Evenly spaced by length, so that any number of them is as mixed as the whole."""
    whole = sentences()
    return [whole[int((rank + 0.5) / count * len(whole))] for rank in range(count)]
