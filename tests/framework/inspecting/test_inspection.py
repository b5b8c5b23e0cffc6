from textmargin import Document
from textmargin.inspecting.inspection import summarise


def test_a_copy_that_nobody_labelled_is_no_conflict():
    first = Document("1", "late", ["a"])
    other = Document("3", "early", ["b"])
    assert summarise([first, Document("2", "late", labelled=None), other])["conflicts"] == []
    assert len(summarise([first, Document("2", "late", labelled=True)])["conflicts"]) == 1
