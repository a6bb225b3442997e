"""Runs copies of a command at once, and prints what they cost as JSON.

    python commands_meter.py COPIES WORD...

A child starts out with its parent's peak memory, so the parent has to be as small as this.
"""

import json
import os
import subprocess
import sys
import time


def main(copies: str, *words: str) -> None:
    start = time.perf_counter()
    children = [subprocess.Popen(words, stdout=subprocess.DEVNULL) for _ in range(int(copies))]
    ends = [os.wait4(child.pid, 0) for child in children]
    cost = {
        "status": max((os.waitstatus_to_exitcode(status) for _, status, _ in ends), key=abs),
        "seconds": time.perf_counter() - start,
        "cpu_seconds": sum(used.ru_utime + used.ru_stime for *_, used in ends),
        "megabytes": max(used.ru_maxrss for *_, used in ends) * 1024 / 1e6,
    }
    print(json.dumps(cost))


if __name__ == "__main__":
    main(*sys.argv[1:])
