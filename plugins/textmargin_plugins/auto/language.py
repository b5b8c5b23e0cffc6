"""Telling which stemmer to try, from a corpus's function words."""

import re
from collections.abc import Iterable

_COMMON_WORDS = {
    "english": "the and of to is that it for with was my you how what have this",
    "arabic": "في من على إلى أن عن هذا مع التي لا",
    "danish": "og at det er til på af ikke jeg med har hvad mig",
    "dutch": "de het een en van ik niet dat op voor mijn zijn",
    "finnish": "ja on ei että se oli mutta kun ovat myös tai minun",
    "french": "le la les et des un une est pas pour je que du dans",
    "german": "der die das und ist nicht ich ein eine mit zu den auf für",
    "greek": "και το να του την με για είναι δεν από",
    "hindi": "के है में की और से का को नहीं यह",
    "hungarian": "a az és hogy nem egy van meg ez csak már",
    "indonesian": "yang dan di dengan untuk tidak ini dari saya itu",
    "italian": "il di che è per non un una con sono della mi ho",
    "norwegian": "og å det er til på av ikke jeg med har hva meg",
    "portuguese": "de que não o os do da em um uma para com é meu",
    "romanian": "și în de la cu nu este pe să pentru",
    "russian": "и в не на что с я по как это для",
    "spanish": "el la los las de que y en un una por con es mi",
    "swedish": "och att det är till på av inte jag med för som",
    "turkish": "ve bir bu için çok ile ama daha değil gibi",
}
# The function words that show a corpus's language, and the texts that show a mix of languages.
_MIN_MATCHES = 4
_MIN_MATCHES_IN_A_TEXT = 2
# A stemmer mangles the other languages' words, so its own must have this share of the texts.
_DOMINANT_SHARE = 2 / 3


def likely_language(commonest: Iterable[str], excerpts: Iterable[str]) -> str | None:
    """The language of the texts, or None if they are in several.

    It is English unless another fits better, since the English stemmer leaves other scripts alone.
    """
    overall = _matches(commonest)
    best = max(overall, key=overall.__getitem__)
    if overall[best] < _MIN_MATCHES:
        best = "english"
    agree = []
    for text in excerpts:
        matches = _matches(re.findall(r"[^\s.,;:!?()\"]+", text.lower()))
        most = max(matches.values())
        if most >= _MIN_MATCHES_IN_A_TEXT:
            agree.append(matches[best] == most)
    is_mixed = len(agree) >= _MIN_MATCHES and sum(agree) < _DOMINANT_SHARE * len(agree)
    return None if is_mixed else best


def _matches(words: Iterable[str]) -> dict[str, int]:
    distinct = set(words)
    return {name: len(distinct.intersection(own.split())) for name, own in _COMMON_WORDS.items()}
