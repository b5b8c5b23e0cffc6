import threading

from textmargin_plugins.web.labelling.tasks import Task


def test_a_resting_task_waits_until_somebody_needs_it():
    runs = threading.Semaphore(0)
    task = Task(runs.release, rest=1e12)
    for _ in range(2):
        task.request()
        assert not runs.acquire(timeout=0.05)
        assert task.busy
        task.wait()
        assert runs.acquire(blocking=False)
    task.close()
