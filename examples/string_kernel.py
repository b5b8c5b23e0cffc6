"""A kernel on raw text: telling where a name comes from, with no tokenizer.

Every name is a single word that training never saw, so words are of no use, but endings and runs
of letters are. The names are model-written from invented stems.
"""

import itertools

import textmargin as tm

ENDINGS = {
    "greek": ["opoulos", "akis", "idis"],
    "italian": ["etti", "ini", "ucci"],
    "polish": ["owski", "ewicz", "czyk"],
}


def names(stems: str) -> tm.Corpus:
    pairs = [
        (stem + ending, origin)
        for origin, endings in ENDINGS.items()
        for stem, ending in itertools.product(stems.split(), endings)
    ]
    return tm.Corpus(*zip(*pairs, strict=True))


train = names("Mar Bal Dor Kan Vel Tom")
test = names("Zur Fen Rad")
words = tm.train(train, learner="svm")
# Each category takes the length with the least VC estimate, as with any kernel's parameters.
strings = tm.train(train, kernel="subsequence:length=2|3,decay=0.5")
strings.save("names.tm")

for title, model in (("words", words), ("subsequences", tm.load("names.tm"))):
    print(f"{title}: {tm.evaluate(model, test).accuracy:.0%} right")
for origin, facts in strings.info()["categories"].items():
    print(f"{origin}: {facts['kernel']}, {facts['support_vectors']} support texts")
