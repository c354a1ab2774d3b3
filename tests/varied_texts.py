"""Texts on which two tokenizers are likely to disagree, if they ever do."""

import itertools
import random
import unicodedata

ACCENTS = "Le garçon naïf a mangé à São Paulo. Übergrößen, Ærø, İstanbul, Łódź và Việt Nam!"
SOURCES = [
    "The weir steadies the river's flow, doesn't it? Barges PASS it twice a day (or not).",
    ACCENTS,
    unicodedata.normalize("NFD", ACCENTS),
    "堰は 川の流れを 整えます。 今天 天气很好， 去 公园散步。 강물이 천천히 흐른다. ﾃｽﾄ Ｆｕｌｌ",  # noqa: RUF001
    "great 🎉 😀😀 👩‍👩‍👧‍👦 family 🇳🇿 👍🏽 ❤️ love ☕ 1️⃣ 🫠",
    "Река течёт. Ο ΠΟΤΑΜΟΣ κυλά. النهر يجري הנהר זורם नदी बहती है แม่น้ำไหล",  # noqa: RUF001
    'x²+½ ﬁne ™ $1,299.99 a_b::c() <b>"bold"</b> C:\\dir user@example.org [SEP] [MASK] </s>',
    "soft\u00adhyphen zero\u200bwidth \ufeffmark nul\0byte bell\a \ufffd " + "long" * 30,
]
ODD_SPACES = ["", " ", "   ", "\t", "\n", "\r\n", "\u00a0", "\u2003", "\u3000", "\u2028"]


def varied_texts(count):
    """Each source alone, then all of them mixed, in turn. One in ten is past any model's limit."""
    chance = random.Random(0)
    vocabularies = [source.split(" ") for source in [*SOURCES, " ".join(SOURCES)]]

    def text(index, vocabulary):
        length = chance.randint(600, 900) if index % 10 == 9 else chance.randint(1, 40)
        words = chance.choices(vocabulary, k=length)
        if index % 4 == 3:
            return chance.choice(ODD_SPACES) + "".join(w + chance.choice(ODD_SPACES) for w in words)
        return " ".join(words)

    return list(map(text, range(count), itertools.cycle(vocabularies)))
