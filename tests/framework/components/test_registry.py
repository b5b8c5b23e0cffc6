import pickle
import subprocess
import sys
import types

import attrs
import pytest

import textmargin as tm
from textmargin.components.specs import expand_candidates, format_spec, parse_spec

GOOD = """
import attrs, textmargin
@attrs.frozen
class Twice:
    def from_dots(self, dots, left_sq, right_sq):
        return 2 * dots
@textmargin.hookimpl
def textmargin_kernels():
    return {"twice": Twice}
"""


@attrs.frozen
class Scaled:
    factor: float = tm.option(1.0, "A factor.", above=0)
    sizes: tuple[int, ...] = ()

    def from_dots(self, dots, left_sq, right_sq):
        return self.factor * dots


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays a distribution out as pip would."""
    monkeypatch.syspath_prepend(tmp_path)
    modules = []

    def lay_out(name, source):
        modules.append(name)
        (tmp_path / f"{name}.py").write_text(source)
        info = tmp_path / f"{name}-1.2.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[textmargin]\nplugin = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)  # also drops the import system's listings

    yield lay_out
    for name in modules:
        sys.modules.pop(name, None)


@pytest.mark.parametrize(
    "source",
    [
        "raise ImportError('no such library')",
        "raise SystemExit(1)",
        GOOD.replace('{"twice": Twice}', "1 / 0"),
        GOOD.replace('"twice": Twice', '"odd": 3'),
        GOOD.replace("textmargin_kernels", "textmargin_kernel"),
    ],
)
def test_a_broken_plugin_is_a_warning_and_the_rest_work(install, source):
    install("broken_one", source)
    install("good_one", GOOD)
    with pytest.warns(tm.TextmarginWarning, match="broken_one"):
        registry = tm.Registry.discover()
        entry = registry.entry("kernel", "twice")
    assert (entry.distribution, entry.version) == ("good_one", "1.2")
    assert len(registry.failures) == 1


def test_a_clash_names_both_distributions_when_the_name_is_used(install):
    install("first_one", GOOD)
    install("second_one", GOOD)
    registry = tm.Registry.discover()
    assert registry.build("kernel", "rbf").gamma == 0.8
    with pytest.raises(tm.PluginError, match=r"(?=.*first_one)(?=.*second_one)"):
        registry.build("kernel", "twice")


def test_a_model_names_the_distribution_that_it_lacks(install, tickets, tmp_path):
    bare = tm.Registry.discover()
    install("needed_one", GOOD)
    tm.train(tickets, kernel="twice").save(tmp_path / "m.tm")
    with pytest.raises(
        tm.PluginError, match=r"kernel 'twice', from the distribution needed_one 1\.2"
    ):
        tm.load(tmp_path / "m.tm", bare)


def test_components_added_by_hand_stay_in_their_registry(tickets, tmp_path):
    registry = tm.Registry.discover()
    registry.add("kernel", "scaled", Scaled)
    model = tm.train(tickets, kernel="scaled:factor=2,sizes=1 2", registry=registry)
    pickle.loads(pickle.dumps(model)).save(tmp_path / "m.tm")
    assert tm.load(tmp_path / "m.tm", registry).config.kernels == (Scaled(2.0, (1, 2)),)
    with pytest.raises(tm.PluginError, match="registered by hand"):
        tm.load(tmp_path / "m.tm")
    with pytest.raises(tm.PluginError, match="no registered name"):
        tm.train(tickets, kernel=Scaled()).save(tmp_path / "other.tm")


def test_an_object_with_hooks_can_be_registered():
    registry = tm.Registry()
    registry.register(types.SimpleNamespace(textmargin_kernels=tm.hookimpl(lambda: {"s": Scaled})))
    assert registry.build("kernel", {"name": "s", "factor": 3}) == Scaled(3.0)


@pytest.mark.parametrize(
    ("kind", "spec", "message"),
    [
        ("kernel", "rfb", "Did you mean 'rbf'.*linear, poly"),
        ("kernel", "rbf:gama=1", "Did you mean 'gamma'"),
        ("learner", "svm:c=1", "Did you mean 'C'"),
        ("kernel", "rbf:gamma=-1", "'gamma' must be above 0, not -1"),
        ("kernel", "rbf:gamma=nan", "'gamma' must be a number"),
        ("kernel", "poly:degree=2.5", "must be a whole number"),
        ("kernel", "rbf:0.5", "key=value"),
        ("kernel", "rbf:gamma=1,gamma=2", "twice"),
        ("learner", "linear-svm:loss=log", "one of squared-hinge, hinge"),
        ("tokenizer", "words:stem=klingon", "english"),
        ("kernel", Scaled, "an instance"),
    ],
)
def test_mistakes_in_a_spec_name_the_cure(kind, spec, message):
    with pytest.raises(tm.ConfigError, match=message):
        tm.Registry.discover().build(kind, spec)


def test_none_is_not_mistaken_for_a_choice_of_that_name():
    build = tm.Registry.discover().build
    assert build("reader", {"name": "csv", "quotes": None}).quotes is None
    assert build("reader", "csv:quotes=none").quotes == "none"


def test_spec_notation():
    assert parse_spec("a:path=tcp://h:1,x,min-df=2", "k") == (
        "a",
        {"path": "tcp://h:1,x", "min_df": "2"},
    )
    assert format_spec("a", {"x": 10.0, "y": None, "z": True}) == "a:x=10,y=none,z=true"
    assert [each["degree"] for each in expand_candidates("poly:degree=1|2", "kernel")] == ["1", "2"]


@pytest.mark.parametrize("arguments", [["--help"], ["components"]])
def test_listing_commands_import_nothing_heavy(arguments):
    script = (
        f"import sys; from textmargin.cli.main import main; assert main({arguments}) == 0;"
        "sys.exit(' '.join({'numba', 'nltk', 'sklearn', 'dask'} & set(sys.modules)) or 0)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_a_plugin_registered_by_hand_stays_in_its_own_registry():
    class Plugin:
        @tm.hookimpl
        def textmargin_presets(self):
            return {"mine": {}}

    before, own = tm.Registry.discover(), tm.Registry.discover()
    own.register(Plugin())
    names = [{x.name for x in r.entries("preset")} for r in (own, before, tm.Registry.discover())]
    assert names[0] - names[1] == {"mine"}
    assert names[1] == names[2] == names[0] - {"mine"}
