import shutil
from pathlib import Path

import pytest

import textmargin as tm

FILES = {
    "oil/1.txt": "crude and tea",
    "oil/2.txt": "barrels",
    "tea/1.txt": "crude and tea",
    "tea/2.txt": "leaves",
    "tea/.DS_Store": "\0\0\0",
}


@pytest.fixture
def folder(tmp_path):
    def make(files):
        for name, text in files.items():
            (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "data" / name).write_text(text, newline="")
        return tmp_path / "data"

    return make


@pytest.mark.parametrize("packing", [None, "zip", "tar", "gztar", "xztar"])
def test_only_the_same_name_and_content_is_one_document(folder, tmp_path, packing):
    path = folder(FILES)
    if packing:
        path = shutil.make_archive(tmp_path / "packed", packing, tmp_path, "data")
    corpus = tm.read(path)
    assert corpus.texts == ["crude and tea", "barrels", "leaves"]
    assert corpus.labels == [["oil", "tea"], ["oil"], ["tea"]]
    assert corpus.ids[2].endswith("tea/2.txt")


def test_train_and_test_folders_are_no_categories(folder, tmp_path):
    path = folder({"train/oil/1": "a", "train/tea/2": "b", "test/oil/3": "c"})
    assert tm.read(path).labels == [["oil"], ["oil"], ["tea"]]
    archive = shutil.make_archive(tmp_path / "packed", "gztar", path)
    assert tm.read(f"{archive}/train").texts == ["a", "b"]


def test_a_file_in_no_category_is_reported_and_still_predicted(folder):
    path = folder({**FILES, "notes.txt": "about"})
    with pytest.warns(tm.TextmarginWarning, match="notes.txt"):
        assert len(tm.read(path)) == 3
    assert len(tm.read(path, labelled=False)) == 5


@pytest.mark.parametrize("names", [["a.txt"], ["a.txt", "b.txt"]])
def test_a_flat_folder_has_a_document_for_each_file(folder, names):
    corpus = tm.read(folder(dict.fromkeys(names, "one\ntwo")))
    assert (corpus.ids, corpus.texts[0], corpus.categories) == (names, "one\ntwo", [])


def test_a_folder_of_tables_is_not_read_as_two_documents(folder):
    with pytest.raises(tm.DataError, match=r"data/test\.csv"):
        tm.read(folder({"train.csv": "text\na", "test.csv": "text\nb"}))


def test_a_file_that_cannot_be_read_is_named_and_left_out(folder):
    with pytest.warns(tm.TextmarginWarning, match=r"oil/3\.pdf is a damaged PDF"):
        assert len(tm.read(folder({**FILES, "oil/3.pdf": "%PDF-1.4"}))) == 3


def test_splits_with_no_subfolders_give_no_labels(folder):
    assert tm.read(folder({"train/1.txt": "a", "test/2.txt": "b"})).categories == []


def test_accents_in_a_folder_name_are_composed(folder):
    assert tm.read(folder({"cafe\u0301/1": "a", "tea/2": "b"})).categories == ["caf\xe9", "tea"]


def test_options_for_tables_are_not_ignored(folder):
    with pytest.raises(tm.DataError, match="has no columns"):
        tm.read(folder(FILES), text_column="text")
    with pytest.warns(tm.TextmarginWarning, match="label_separator= has no effect"):
        tm.read(folder(FILES), label_separator=",")


def test_a_file_that_may_not_be_opened_is_left_out(folder, monkeypatch):
    def guarded(path, *how):
        if Path(path).parts[-2:] == ("tea", "2.txt"):
            raise PermissionError
        return Path(path).open(*how)

    monkeypatch.setattr("textmargin.inputs.archives.open", guarded, raising=False)
    with pytest.warns(tm.TextmarginWarning, match=r"tea/2\.txt is locked"):
        assert tm.read(folder(FILES)).texts == ["crude and tea", "barrels"]
