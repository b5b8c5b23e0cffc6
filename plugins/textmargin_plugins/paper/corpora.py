"""The paper's two corpora, split as it split them."""

import logging
import re
from pathlib import Path

import textmargin as tm

REUTERS_URL = "https://kdd.ics.uci.edu/databases/reuters21578/reuters21578.tar.gz"
REUTERS_SHA256 = "3bae43c9b14e387f76a61b6d82bf98a4fb5d3ef99ef7e7075ff2ccbcf59f9d30"
OHSUMED_PAGE = "http://disi.unitn.it/moschitti/corpora.htm"
_TIMEOUT_SECONDS = 30
_FIRST_OHSUMED_TEST_FILE = 10_000
# The MeSH disease categories, shortened as the paper shortens the five that it lists.
_DISEASES = {
    "C01": "Bacterial and Fungal",
    "C02": "Virus",
    "C03": "Parasitic",
    "C04": "Neoplasms",
    "C05": "Musculoskeletal",
    "C06": "Digestive System",
    "C07": "Stomatognathic",
    "C08": "Respiratory Tract",
    "C09": "Otorhinolaryngologic",
    "C10": "Nervous System",
    "C11": "Eye",
    "C12": "Urologic and Male Genital",
    "C13": "Female Genital and Pregnancy",
    "C14": "Cardiovascular",
    "C15": "Hemic and Lymphatic",
    "C16": "Neonatal",
    "C17": "Skin and Connective Tissue",
    "C18": "Nutritional and Metabolic",
    "C19": "Endocrine",
    "C20": "Immunologic",
    "C21": "Environmental",
    "C22": "Animal",
    "C23": "Pathology",
}


def download(url: str, sha256: str) -> Path:
    """The file, from the user's cache if it is there and whole."""
    import pooch

    folder = Path(pooch.os_cache("textmargin"))
    name = url.rpartition("/")[2]
    if not (folder / name).exists():
        logging.getLogger("textmargin").info("Downloading %s to %s", url, folder)
    cure = f"Get it from {url} and name it with {tm.setting('data')}"
    level = pooch.get_logger().level
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        fetch = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        return Path(pooch.retrieve(url, f"sha256:{sha256}", name, folder, downloader=fetch))
    except OSError as error:  # network errors are OSErrors too
        response = getattr(error, "response", None)
        cause = error.strerror or "no connection"
        if response is not None:
            cause = f"the server answered {response.status_code}"
        raise tm.DataError(f"cannot download {name}: {cause}. {cure}") from error
    except ValueError as error:
        raise tm.DataError(f"the download of {name} has the wrong checksum. {cure}") from error
    finally:
        pooch.get_logger().setLevel(level)


def reuters(path: Path | None) -> tuple[tm.Corpus, tm.Corpus]:
    """The ModApte split."""
    path = path or download(REUTERS_URL, REUTERS_SHA256)
    train = tm.read(path, format="reuters:split=train")
    test = tm.read(path, format="reuters:split=test")
    return _on_shared_categories(train, test, path)


def ohsumed(path: Path | None) -> tuple[tm.Corpus, tm.Corpus]:
    """Split by file number: the archive's `training` and `test` folders are not the paper's."""
    if path is None:
        raise tm.DataError(
            f"Ohsumed is not downloaded, as no checksum of it is known. Get its first 20,000 "
            f"documents from {OHSUMED_PAGE} and name the archive with {tm.setting('data')}"
        )
    corpus = tm.read(path, labelled=True)
    numbers = [re.search(r"\d+$", identifier) for identifier in corpus.ids]
    if not all(numbers) or not set(corpus.categories) <= set(_DISEASES):
        raise tm.DataError(f"{path} is not Ohsumed, which has numbered files in folders C01 to C23")
    in_order = sorted((int(number[0]), row) for row, number in enumerate(numbers) if number)
    named = [[_DISEASES[code] for code in labels] for labels in corpus.labels]
    corpus = tm.Corpus(corpus.texts, named, corpus.ids)
    train = corpus.subset(row for number, row in in_order if number < _FIRST_OHSUMED_TEST_FILE)
    test = corpus.subset(row for number, row in in_order if number >= _FIRST_OHSUMED_TEST_FILE)
    return _on_shared_categories(train, test, path)


def _on_shared_categories(
    train: tm.Corpus, test: tm.Corpus, path: Path
) -> tuple[tm.Corpus, tm.Corpus]:
    """Only categories with a document on both sides count. Other documents stay, as negatives."""
    shared = set(train.categories) & set(test.categories)
    if not shared:
        raise tm.DataError(
            f"{path} is not the whole corpus: it has {len(train):,} training and {len(test):,} "
            "test documents, with no category in both"
        )

    def restricted(corpus: tm.Corpus) -> tm.Corpus:
        labels = [[name for name in names if name in shared] for names in corpus.labels]
        return tm.Corpus(corpus.texts, labels, corpus.ids)

    return restricted(train), restricted(test)
