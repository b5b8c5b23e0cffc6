from textmargin_plugins.executors.placing import Room, grouped, place


def test_data_stays_where_it_is_until_a_worker_has_its_share():
    workers = {"a": Room(1, None), "b": Room(1, None)}
    assert place([5, 5, 5, 5], [["a"], ["b"], ["b"], ["a"]], workers) == ["a", "b", "b", "a"]
    assert place([5, 5, 5, 5], [["a"]] * 4, workers) == ["a", "a", "b", "b"]
    assert sorted(place([5, 5], [["gone"], []], workers)) == ["a", "b"]


def test_a_group_is_cut_to_fit_its_worker():
    assert grouped([30] * 4, ["a"] * 4, {"a": Room(1, None)}) == [("a", [0, 1, 2, 3])]
    assert grouped([30] * 4, ["a"] * 4, {"a": Room(1, 200)}) == [("a", [0, 2]), ("a", [1, 3])]
