"""Keeps the cores busy: one study is fetched while two are preprocessed, since neither stage fills them alone."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from pacs_bridge.harvest.pace import Pace
from pacs_bridge.harvest.walk import Seen

AT_ONCE = 2
T = TypeVar("T")


def overlapped(studies: Iterator[Seen], take: Callable[[Seen], T], pace: Pace) -> Generator[T, None, None]:
    """What `take` gives for each study, in order. However it ends, the studies in hand are finished."""
    in_hand: deque[Future[T]] = deque()
    with ThreadPoolExecutor(1) as fetcher, ThreadPoolExecutor(AT_ONCE, initializer=_take_share) as takers:
        try:
            coming, alone = fetcher.submit(next, studies, None), False
            while seen := coming.result():
                coming = fetcher.submit(next, studies, None)
                # A study that may have killed the process must not take another's tries with it.
                while len(in_hand) >= (1 if alone or seen.begun_before else AT_ONCE):
                    yield in_hand.popleft().result()
                pace.wait()
                in_hand.append(takers.submit(take, seen))
                alone = seen.begun_before
            while in_hand:
                yield in_hand.popleft().result()
        finally:
            pace.ended.set()


def _take_share() -> None:
    """Of the cores: torch's threads spin while they wait for one that the other study holds."""
    import scipy.linalg  # noqa: F401  It has a BLAS of its own.
    import torch  # Here, so that a harvest with nothing to fetch never loads it.

    threadpool_limits(1, "blas")  # For good: one study's preprocessing would lift the limit under the other's.
    torch.set_num_threads(max(1, len(os.sched_getaffinity(0)) // AT_ONCE))
