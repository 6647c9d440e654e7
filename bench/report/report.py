#!/usr/bin/env python3
"""Turns the JSON of spardial-bench into the tables and the plot of docs/performance.md."""

import argparse
import sys
from pathlib import Path

from report_plot import draw_plot
from report_results import ReportError, busy_cases, read_results
from report_shortfalls import shortfalls
from report_tables import filled


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "results",
        type=Path,
        nargs="+",
        help="JSON files; of two results for a case, the later wins",
    )
    parser.add_argument(
        "--page",
        type=Path,
        default=Path(__file__).resolve().parents[2] / "docs" / "performance.md",
        help="the page to fill in; the plot goes beside it (default: docs/performance.md)",
    )
    arguments = parser.parse_args()
    try:
        results = read_results(arguments.results)
        page = filled(arguments.page.read_text(encoding="utf-8"), results)
        draw_plot(results, arguments.page.with_suffix(".svg"))
        arguments.page.write_text(page, encoding="utf-8")
    except (ReportError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    for shortfall in shortfalls(results):
        print(f"{parser.prog}: {shortfall}", file=sys.stderr)
    if busy := busy_cases(results):
        names = "|".join(
            f"{case.kernel}{f'_{case.threads}t' if case.threads > 1 else ''}/{case.matrix}"
            for case in busy
        )
        print(
            f"{parser.prog}: the machine was busy; repeat with --benchmark_filter='^({names})/'",
            file=sys.stderr,
        )
    return 0


if __name__ == "__main__":
    sys.exit(main())
