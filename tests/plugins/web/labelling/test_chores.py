import threading

from textmargin_plugins.web.labelling.chores import Chore


def test_a_resting_chore_waits_until_somebody_needs_it():
    runs = threading.Semaphore(0)
    chore = Chore(runs.release, rest=1e12)
    for _ in range(2):
        chore.ask()
        assert not runs.acquire(timeout=0.05)
        assert chore.busy
        chore.finish()
        assert runs.acquire(blocking=False)
    chore.close()
