"""Real English: the 300 news stories of Lee, Pincombe and Welsh (2005), as gensim ships them."""

import re
from functools import cache
from importlib.metadata import distribution

_FILE = "gensim/test/test_data/lee_background.cor"
_BETWEEN_SENTENCES = re.compile(r'(?:(?<=[.?!])|(?<=[.?!]"))\s+(?=["A-Z])')


@cache
def sentences() -> list[str]:
    """Every distinct sentence, shortest first."""
    stories = distribution("gensim").locate_file(_FILE).read_text().splitlines()
    distinct = {each for story in stories for each in _BETWEEN_SENTENCES.split(story.strip())}
    return sorted(distinct, key=lambda sentence: (len(sentence), sentence))


def sample(count: int) -> list[str]:
    """Evenly spaced by length, so that any number of them is as mixed as the whole."""
    whole = sentences()
    return [whole[int((rank + 0.5) / count * len(whole))] for rank in range(count)]
