"""Runs a command, then prints its seconds and peak megabytes as the last line of standard error."""

import os
import sys
import time

started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
per_megabyte = 1024**2 if sys.platform == "darwin" else 1024
print(f"\n{time.perf_counter() - started} {usage.ru_maxrss / per_megabyte}", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
