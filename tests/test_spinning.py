"""The switch between OpenMP's ways of waiting, which GNU's runtime documents but doesn't offer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# In a process of its own, as the runtime reads its settings once. Sleeping shows what was spun.
IDLE_SECONDS = """
import subprocess, sys, time, torch
from harness.cli import spinning

torch.set_num_threads(2)
numbers = torch.ones(2**17)

def spun():
    start = time.process_time()
    for _ in range(10):
        numbers.add_(1)
        time.sleep(0.02)
    return time.process_time() - start

usual = spun()
busy = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(2)]
try:
    with spinning.spinning_only_alone():
        until = time.monotonic() + 1
        while time.monotonic() < until:
            numbers.add_(1)
        contended = spun()
finally:
    for process in busy:
        process.kill()
time.sleep(0.5)
print(usual, contended, spun())
"""


@pytest.mark.skipif(
    not Path("/proc/self/schedstat").exists() or len(os.sched_getaffinity(0)) < 2,
    reason="It needs Linux's scheduler statistics and two cores",
)
def test_threads_stop_spinning_beside_a_busy_process_and_start_again_afterwards(monkeypatch):
    for name in ("GOMP_SPINCOUNT", "OMP_WAIT_POLICY"):
        monkeypatch.delenv(name, raising=False)
    pin = f"import os; os.sched_setaffinity(0, {sorted(os.sched_getaffinity(0))[:2]})"

    printed = subprocess.check_output([sys.executable, "-c", pin + IDLE_SECONDS])

    usual, contended, afterwards = map(float, printed.split())
    assert contended < min(usual, afterwards) / 2
