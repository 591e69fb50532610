"""cf4cf beside its peers. Work that is timed in this process has one thread."""

import os
import warnings

from benchmarks.timing import THREAD_LIMITS

os.environ.update(dict.fromkeys(THREAD_LIMITS, "1"))  # before any library starts its threads

from benchmarks.suite import main

warnings.filterwarnings("ignore", module="implicit")
main()
