import pickle

import textmargin as tm
from textmargin.errors import wording_settings


def test_each_front_end_words_a_setting_its_own_way():
    error = tm.DataError("no labels", cure=f"pass {tm.setting('blank_labels', 'none')}")
    assert str(error) == "no labels; pass blank_labels='none'"
    with wording_settings(lambda name, value: f"<{name} {value}>"):
        assert str(error) == "no labels; pass <blank_labels none>"
    assert error.cause == "no labels"


def test_a_message_from_another_process_is_worded_where_it_is_shown():
    sent = pickle.dumps(tm.DataError(f"raise {tm.setting('folds', 5)}", cure="or add documents"))
    assert str(pickle.loads(sent)) == "raise folds=5; or add documents"
    with wording_settings(lambda name, value: f"--{name} {value}"):
        assert str(pickle.loads(sent)) == "raise --folds 5; or add documents"
