"""How much memory this process holds, on each operating system."""

from __future__ import annotations

import sys

if sys.platform == "linux":
    import mmap

    def megabytes_in_use() -> float:
        # getrusage would give the peak of the parent, if that was higher when it started this process.
        with open("/proc/self/statm", "rb") as figures:
            return int(figures.read().split()[1]) * mmap.PAGESIZE / 1e6

elif sys.platform == "win32":
    import ctypes

    def megabytes_in_use() -> float:
        # PROCESS_MEMORY_COUNTERS has two DWORDs, and then eight sizes. The first is the peak working set.
        counters = (ctypes.c_size_t * 9)()
        this_process = ctypes.c_void_p(-1)
        ctypes.windll.kernel32.K32GetProcessMemoryInfo(this_process, counters, ctypes.sizeof(counters))
        return int(counters[1]) / 1e6

else:
    import resource

    def megabytes_in_use() -> float:
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6
