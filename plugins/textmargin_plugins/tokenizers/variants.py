"""One spelling for the letters that writers of Arabic, Persian and Turkish use interchangeably.

The Arabic script follows Lucene's Arabic and Persian normalisers and its filter of digits. For
Turkish, the dotted and the dotless i become one, since the language of an "I" is not known.
"""

import re

FOLD_HELP = "Ignore the ways in which Arabic, Persian and Turkish spellings vary."

_ALEF = "\u0627"
_YEH = "\u064a"
_KAF = "\u0643"
_HEH = "\u0647"
_TEH_MARBUTA = "\u0629"
USUAL = {
    **dict.fromkeys("\u0622\u0623\u0625\u0671", _ALEF),  # with madda, hamza or wasla
    **dict.fromkeys("\u0649\u06cc\u06d2\u06d3", _YEH),  # dotless, Persian and barree
    **dict.fromkeys("\u0629\u06c0\u06c1\u06c2\u06c3", _HEH),  # teh marbuta, goal, with hamza
    "\u06a9": _KAF,
    "\u0640": "",  # tatweel, which only stretches a word
    **dict.fromkeys(map(chr, [*range(0x064B, 0x0660), 0x0670]), ""),  # vowel marks
    **{chr(zero + digit): str(digit) for zero in (0x0660, 0x06F0) for digit in range(10)},
    "\u0131": "i",
    "\u0307": "",  # the dot that a capital dotted I leaves in lower case
}
_VARIANT = re.compile(f"[{''.join(USUAL)}]")


def fold_variants(text: str) -> str:
    """The text with each variant in its usual spelling. It must be in lower case and NFKC."""
    return text if text.isascii() else _VARIANT.sub(lambda found: USUAL[found[0]], text)


def fold_words(words: list[str]) -> list[str]:
    """The same list if no word changes. A word of nothing but marks becomes empty."""
    joined = " ".join(words)
    folded = fold_variants(joined)
    return words if folded == joined else folded.split(" ")


def respelt_for_stemmer(word: str, language: str) -> str:
    """A folded word with the letters put back by which that language's stemmer knows an ending."""
    if language == "arabic" and word.endswith(_HEH):
        return word[:-1] + _TEH_MARBUTA
    if language == "turkish":
        return _with_vowel_harmony(word)
    return word


def _with_vowel_harmony(word: str) -> str:
    """An i is dotless if the next a or e is an a; where none follows, if a back vowel precedes."""
    letters = list(word)
    after_back_vowel = False
    for place, letter in enumerate(letters):
        if letter == "i":
            following = next((x for x in word[place : place + 9] if x in "ae"), "")
            if following == "a" or (after_back_vowel and not following):
                letters[place] = "\u0131"
        elif letter in "aeouöü":
            after_back_vowel = letter in "aou"
    return "".join(letters)
