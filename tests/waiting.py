import time


def until(condition, seconds=90):
    """Wait for another process. The limit is generous: it ends a hung test, and measures nothing."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.02)
