"""Settings of the whole process, which runs in several threads may need at overlapping times."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager


def shared(switch: Callable[[], AbstractContextManager[object]]) -> Callable[[], AbstractContextManager[None]]:
    """The first to enter sets it and the last to leave restores it. Each alone would restore the other's setting."""
    lock, held, users = threading.Lock(), ExitStack(), 0

    @contextmanager
    def use() -> Iterator[None]:
        nonlocal users
        with lock:
            if not users:
                held.enter_context(switch())
            users += 1
        try:
            yield
        finally:
            with lock:
                users -= 1
                if not users:
                    held.close()

    return use
