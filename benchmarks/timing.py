"""Times commands as users run them: a fresh process each time, start-up included."""

import statistics
import subprocess
import sys

import numpy as np

# A child's peak memory begins at its parent's, so a small process stands between.
STARTER = """
import resource, subprocess, sys, time
began = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20)
sys.exit(status)
"""


def time_command(*arguments, repeats=1):
    """Median seconds and peak GB of `pacs-bridge ARGUMENTS`. `{run}` in an argument counts the repeats."""
    runs = []
    for run in range(repeats):
        command = [sys.executable, "-m", "pacs_bridge", *(str(each).replace("{run}", str(run)) for each in arguments)]
        runs.append([*map(float, subprocess.check_output([sys.executable, "-S", "-c", STARTER, *command]).split())])
    seconds, peaks = zip(*runs, strict=True)
    return statistics.median(seconds), max(peaks)


def report_command(name, *arguments, repeats=1):
    seconds, peak = time_command(*arguments, repeats=repeats)
    print(f"{name:64} {seconds:7.2f} s {peak:5.2f} GB", flush=True)


def touch_memory(size):
    """Before a run that fills the page cache: in a virtual machine the first touch can cost more than the work."""
    np.ones(2**30 + size, np.uint8)
