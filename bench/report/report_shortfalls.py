"""Says which results fall short of their targets."""

import statistics
from collections.abc import Iterator

from report_results import (
    OPTIMIZE_KERNELS,
    PEER_TITLES,
    TARGETS,
    THREAD_COUNTS,
    Results,
    threads_text,
)

FLOOR = 0.8
OPTIMIZE_LIMITS = {"cost_in_spmvs": 30, "memory_share": 1.5}


def shortfalls(results: Results) -> Iterator[str]:
    for threads in THREAD_COUNTS:
        for target in TARGETS:
            goal = target.goal(results.settings["cpu_vendor"])
            ratios = results.ratios(target, threads)
            if goal is None or not ratios:
                continue
            row = f"{target.title} / {PEER_TITLES[target.peer]}, {threads_text(threads)}"
            if statistics.geometric_mean(ratios.values()) < goal - 1e-9:
                yield f"{row}: the mean is below {goal:g}×"
            # A target below 1 would otherwise lie under its own floor.
            floor = FLOOR * min(goal, 1)
            if low := [matrix for matrix, ratio in ratios.items() if ratio < floor]:
                yield f"{row}: below {floor:.2g}× on {', '.join(low)}"
        for kernel in OPTIMIZE_KERNELS:
            for figure, limit in OPTIMIZE_LIMITS.items():
                costs = results.by_matrix(kernel, threads, figure)
                if high := [matrix for matrix, cost in costs.items() if cost > limit]:
                    row = f"{kernel}, {threads_text(threads)}"
                    yield f"{row}: {figure} is above {limit:g} on {', '.join(high)}"
