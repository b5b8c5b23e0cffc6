import pytest

import textmargin as tm
from textmargin.runtime import machine


@pytest.mark.parametrize(
    ("size", "expected"), [("2GB", 2 * 10**9), ("1.5 mb", 1_500_000), ("1GiB", 2**30), (77, 77)]
)
def test_sizes(size, expected):
    assert machine.parse_size(size) == expected


@pytest.mark.parametrize("size", ["lots", "0", "-1GB", ""])
def test_bad_sizes(size):
    with pytest.raises(tm.ConfigError, match="such as"):
        machine.parse_size(size)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/pod/app",
            {
                "pod/memory.max": "90000000",
                "pod/memory.stat": "anon 10000000\nfile 70000000",
                "pod/app/memory.max": "max",
                "pod/cpu.max": "50000 100000",
            },
        ),
        (
            "4:memory:/x\n3:cpu,cpuacct:/x",
            {
                "memory/memory.limit_in_bytes": "90000000",
                "memory/memory.stat": "total_rss 10000000",
                "cpu,cpuacct/cpu.cfs_quota_us": "100000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_container_limits_bind(membership, files, tmp_path, monkeypatch):
    for name, content in {"own": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(machine, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "_quota", machine._quota.__wrapped__)
    assert (machine.default_memory(), machine.available_cores()) == (40_000_000, 1)
