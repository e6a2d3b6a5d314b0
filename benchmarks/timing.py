"""Times commands as users run them: a fresh process each time, start-up included."""

import os
import statistics
import subprocess
import sys
import time

import numpy as np


def time_command(*arguments, repeats=1):
    """Median seconds and peak GB of `pacs-bridge ARGUMENTS`. `{run}` in an argument counts the repeats."""
    seconds, peaks = [], []
    for run in range(repeats):
        command = [sys.executable, "-m", "pacs_bridge", *(str(each).replace("{run}", str(run)) for each in arguments)]
        began = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds.append(time.perf_counter() - began)
        peaks.append(usage.ru_maxrss / 2**20)
        if status:
            raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return statistics.median(seconds), max(peaks)


def report_command(name, *arguments, repeats=1):
    seconds, peak = time_command(*arguments, repeats=repeats)
    print(f"{name:64} {seconds:7.2f} s {peak:5.2f} GB", flush=True)


def touch_memory(size):
    """Before a run that fills the page cache: in a virtual machine the first touch can cost more than the work."""
    np.ones(2 * size, np.uint8)
