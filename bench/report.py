#!/usr/bin/env python3
"""Turns the JSON of spardial-bench into the tables and the plot of docs/performance.md."""

import argparse
import json
import math
import re
import statistics
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

THREAD_COUNTS = (1, 2)
FLOOR = 0.8
MOST_SPMVS = 30
MOST_MEMORY = 1.5
BUSY_SHARE = 0.1
LARGE_SUFFIX = re.compile(r"-(large|medium|small)$")


class ReportError(Exception):
    """The results or the page cannot be used."""


@dataclass(frozen=True)
class Target:
    title: str
    column: str
    kernel: str
    peer: str
    on_intel: float
    on_amd: float

    def goal(self, vendor: str) -> float | None:
        return {"GenuineIntel": self.on_intel, "AuthenticAMD": self.on_amd}.get(vendor)


def spmm_target(width: int) -> Target:
    title, kernel = f"SpMM f32, K = {width}, optimized", f"spmm_optimized_k{width}_f32"
    return Target(title, f"SpMM {width}", kernel, "mkl_optimized", 1.25, 2.0)


TARGETS = (
    Target("SpMV f64", "SpMV", "spmv_f64", "mkl", 1.0, 1.05),
    Target("SpMV f64, optimized", "SpMV opt.", "spmv_optimized_f64", "mkl_optimized", 1.15, 1.3),
    *map(spmm_target, (16, 64, 256)),
    Target("SDDMM f32, K = 64", "SDDMM", "sddmm_k64_f32", "graphblas", 3, 3),
    Target("SDDMM f32, K = 64", "SDDMM, own", "sddmm_k64_f32", "own_spmm", 0.75, 0.75),
    Target("SpGEMM f64, sorted", "SpGEMM", "spgemm_f64", "mkl", 2, 2.5),
    Target("A + B, f64", "A + B", "add_f64", "mkl", 1.5, 2),
    Target("A + Aᵀ, f64", "A + Aᵀ", "add_transpose_f64", "mkl", 1.5, 2),
    Target("Triangle count", "Triangles", "triangles", "graphblas", 1.2, 1.2),
    Target("Attention f32, K = 64", "Attention", "attention_k64_f32", "three_steps", 1.3, 1.3),
)

OPTIMIZE_KERNELS = {
    "optimize_for_spmv_f64": "`optimize(A)`, f64",
    "optimize_for_spmm_k64_f32": "`optimize(A, {.dense_width = 64})`, f32",
}

PEER_TITLES = {
    "eigen": "Eigen",
    "graphblas": "GraphBLAS",
    "mkl": "MKL",
    "mkl_optimized": "MKL, optimized",
    "own_csr": "own plain CSR",
    "own_spmm": "own SpMM",
    "own_spmv": "own SpMV",
    "plain_csf_loop": "a plain CSF loop",
    "serial_loop": "a serial loop",
    "three_steps": "own three steps",
}

# What must agree for two runs to count as parts of one.
SETTING_NAMES = ("cpu", "cpu_vendor", "malloc", "eigen", "mkl", "graphblas")


@dataclass(frozen=True)
class Case:
    kernel: str
    threads: int
    matrix: str


@dataclass
class Results:
    settings: dict[str, str]
    figures: dict[Case, dict[str, float]]

    def by_matrix(self, kernel: str, threads: int, figure: str) -> dict[str, float]:
        return {
            case.matrix: figures[figure]
            for case, figures in self.figures.items()
            if (case.kernel, case.threads) == (kernel, threads) and figure in figures
        }

    def ratios(self, target: Target, threads: int) -> dict[str, float]:
        return self.by_matrix(target.kernel, threads, f"vs_{target.peer}")


def parse_case(name: str) -> Case:
    kernel, matrix = name.split("/")[:2]
    threaded = re.fullmatch(r"(.+)_(\d+)t", kernel)
    return Case(threaded[1], int(threaded[2]), matrix) if threaded else Case(kernel, 1, matrix)


def credit_faster_mkl(results: Results, other: dict[Case, dict[str, float]]) -> None:
    """MKL's instruction set is fixed for a process, and its newest is not always its fastest."""
    for case in other.keys() & results.figures.keys():
        figures = results.figures[case]
        for ratio in {"vs_mkl", "vs_mkl_optimized"} & figures.keys() & other[case].keys():
            figures[ratio] = min(figures[ratio], other[case][ratio])


def read_results(files: Sequence[Path]) -> Results:
    """Merges the files. Of two results for one case and one setting of MKL, the later counts."""
    results = Results({}, {})
    by_instructions: dict[str, dict[Case, dict[str, float]]] = {"": results.figures}
    failures: dict[Case, str] = {}
    for file in files:
        try:
            document = json.loads(file.read_text(encoding="utf-8"))
            context = document["context"]
            settings = {name: context[name] for name in SETTING_NAMES if name in context}
            runs = [run for run in document["benchmarks"] if run["run_type"] == "iteration"]
            cases = [parse_case(run["name"]) for run in runs]
        except (ValueError, KeyError, TypeError) as error:
            raise ReportError(f"{file} is not the JSON of spardial-bench: {error}") from error
        for name, value in settings.items():
            if (earlier := results.settings.setdefault(name, value)) != value:
                raise ReportError(f"{file} has {name} '{value}', but an earlier file '{earlier}'")
        for case, run in zip(cases, runs, strict=True):
            if run.get("error_occurred"):
                failures[case] = f"{run['name']} failed: {run.get('error_message')}"
            elif "spardial_us" in run:
                failures.pop(case, None)
                by_instructions.setdefault(context.get("mkl_instructions", ""), {})[case] = {
                    name: value for name, value in run.items() if isinstance(value, int | float)
                }
    for figures in by_instructions.values():
        credit_faster_mkl(results, figures)
    if failures:
        raise ReportError("; ".join(failures.values()))
    if not results.figures or not {"cpu", "cpu_vendor"} <= results.settings.keys():
        raise ReportError("the files hold no timed case of spardial-bench")
    return results


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (header, *rows)]
    lines.insert(1, "|---" * len(header) + "|")
    return "\n".join(lines)


def ratio_text(ratio: float) -> str:
    """Rounded down, so that a miss never looks like its target."""
    return f"{math.floor(ratio * 100 + 1e-9) / 100:.2f}"


def threads_text(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def mean_and_worst(ratios: dict[str, float]) -> list[str]:
    if not ratios:
        return ["", ""]
    worst = min(ratios, key=ratios.__getitem__)
    mean = statistics.geometric_mean(ratios.values())
    return [f"{ratio_text(mean)}×", f"{ratio_text(ratios[worst])}× {worst}"]


def verdict(ratios: dict[str, float], goal: float | None) -> str:
    if not ratios:
        return "not measured"
    if goal is None:
        return ""
    # A target below 1 would otherwise lie under its own floor.
    floor = FLOOR * min(goal, 1)
    misses = ["mean"] if statistics.geometric_mean(ratios.values()) < goal - 1e-9 else []
    if low := sum(ratio < floor for ratio in ratios.values()):
        misses.append(f"{low} below {floor:.2g}×")
    return "**missed**: " + ", ".join(misses) if misses else "met"


def machine_section(results: Results) -> str:
    settings = results.settings
    peers = ", ".join(
        f"{PEER_TITLES[peer]} {settings[peer]}"
        for peer in ("mkl", "graphblas", "eigen")
        if peer in settings
    )
    text = f"Measured on **{settings['cpu']}**, against {peers}."
    if settings.get("malloc") == "default":
        text += " The run used `--default_malloc`."
    if busy := busy_cases(results):
        text += f" Other processes competed for the cores in {len(busy)} of"
        text += f" {len(results.figures)} cases."
    return text


def busy_cases(results: Results) -> list[Case]:
    return [
        case
        for case, figures in results.figures.items()
        if figures.get("waiting_share", 0) > BUSY_SHARE
    ]


def targets_section(results: Results) -> str:
    tables = []
    for threads in THREAD_COUNTS:
        rows = []
        for target in TARGETS:
            goal = target.goal(results.settings["cpu_vendor"])
            ratios = results.ratios(target, threads)
            rows.append(
                [target.title, PEER_TITLES[target.peer], str(len(ratios))]
                + ["none" if goal is None else f"{goal:g}×"]
                + [*mean_and_worst(ratios), verdict(ratios, goal)]
            )
        title = f"{threads_text(threads)} of {results.settings['cpu']}"
        tables.append(table([title, "Peer", "Matrices", "Target", "Mean", "Worst", "Result"], rows))
    return "\n\n".join(tables)


def optimize_section(results: Results) -> str:
    rows = []
    for kernel, title in OPTIMIZE_KERNELS.items():
        for what, figure, limit, thread_counts in (
            ("plain SpMVs", "cost_in_spmvs", MOST_SPMVS, THREAD_COUNTS),
            ("× the CSR's bytes", "memory_share", MOST_MEMORY, (1,)),
        ):
            for threads in thread_counts:
                measure = f"{what}, {threads_text(threads)}" if len(thread_counts) > 1 else what
                row = [title, measure, f"{limit:g}"]
                if costs := results.by_matrix(kernel, threads, figure):
                    worst = max(costs, key=costs.__getitem__)
                    over = sum(cost > limit for cost in costs.values())
                    row += [f"{statistics.geometric_mean(costs.values()):.3g}"]
                    row += [f"{costs[worst]:.3g} {worst}"]
                    row += [f"**missed**: {over} above" if over else "met"]
                else:
                    row += ["", "", "not measured"]
                rows.append(row)
    return table([f"On {results.settings['cpu']}", "In", "Limit", "Mean", "Worst", "Result"], rows)


def matrix_table(title: str, columns: dict[str, dict[str, str]]) -> str:
    """A row for each matrix. The sizes of one generator share a row, as each kernel gets one."""
    rows: dict[str, dict[str, str]] = {}
    matrices = {matrix for cells in columns.values() for matrix in cells}
    for matrix in sorted(matrices, key=lambda name: (bool(LARGE_SUFFIX.search(name)), name)):
        row = rows.setdefault(LARGE_SUFFIX.sub(", generated", matrix), {})
        row |= {column: cells[matrix] for column, cells in columns.items() if matrix in cells}
    return table(
        [title, *columns],
        ([name, *(row.get(column, "") for column in columns)] for name, row in rows.items()),
    )


def matrices_section(results: Results) -> str:
    return "\n\n".join(
        matrix_table(
            f"{threads_text(threads)} of {results.settings['cpu']}",
            {
                target.column: {
                    matrix: f"**{ratio_text(ratio)}**" if ratio < 1 else ratio_text(ratio)
                    for matrix, ratio in results.ratios(target, threads).items()
                }
                for target in TARGETS
            },
        )
        for threads in THREAD_COUNTS
    )


def bandwidth_section(results: Results) -> str:
    columns = {}
    for threads in THREAD_COUNTS:
        for kernel, title in (("spmv_f64", "CSR"), ("spmv_optimized_f64", "Optimized")):
            if rates := results.by_matrix(kernel, threads, "bandwidth_gbs"):
                rate = statistics.median(rates.values())
                shares = results.by_matrix(kernel, threads, "bandwidth_share")
                columns[f"{title}, {threads_text(threads)}, of {rate:.1f} GB/s"] = {
                    matrix: f"{share:.0%}" for matrix, share in shares.items()
                }
    return matrix_table(f"On {results.settings['cpu']}", columns)


def others_section(results: Results) -> str:
    in_targets = {(target.kernel, f"vs_{target.peer}") for target in TARGETS}
    pairs = {
        (case.kernel, figure)
        for case, figures in results.figures.items()
        for figure in figures
        if figure.startswith("vs_") and case.kernel not in OPTIMIZE_KERNELS
    }
    rows = []
    for kernel, figure in sorted(pairs - in_targets):
        peer = figure.removeprefix("vs_")
        row = [f"`{kernel}`", PEER_TITLES.get(peer, peer)]
        for threads in THREAD_COUNTS:
            row += mean_and_worst(results.by_matrix(kernel, threads, figure))
        rows.append(row)
    header = [f"On {results.settings['cpu']}", "Peer"]
    for threads in THREAD_COUNTS:
        header += [f"Mean, {threads_text(threads)}", "Worst"]
    return table(header, rows)


SECTIONS = {
    "machine": machine_section,
    "targets": targets_section,
    "optimize": optimize_section,
    "matrices": matrices_section,
    "bandwidth": bandwidth_section,
    "others": others_section,
}


def filled(page: str, results: Results) -> str:
    for name, section in SECTIONS.items():
        start, end = f"<!-- report:{name} -->", f"<!-- /report:{name} -->"
        before, _, rest = page.partition(start)
        _, found, after = rest.partition(end)
        if not found:
            raise ReportError(f"the page lacks {start} followed by {end}")
        page = f"{before}{start}\n\n{section(results)}\n\n{end}{after}"
    return page


def draw_plot(results: Results, file: Path) -> None:
    try:
        import matplotlib
        from matplotlib.figure import Figure
    except ImportError as error:
        raise ReportError(f"the plot needs matplotlib, which {sys.executable} lacks") from error

    # Text stays text and identifiers are fixed: a small file, and the same for the same results.
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    styles = {
        "real matrix": {"marker": "o", "markersize": 3.5, "color": "#4477aa"},
        "generated, beyond the cache": {"marker": "s", "markersize": 3.5, "color": "#ee7733"},
        "geometric mean": {"marker": "D", "markersize": 5, "color": "black"},
        "target": {"marker": "|", "markersize": 17, "markeredgewidth": 2, "color": "#228833"},
    }
    figure = Figure(figsize=(9, 5), layout="constrained")
    panels = figure.subplots(1, len(THREAD_COUNTS), sharex=True, sharey=True)
    for panel, threads in zip(panels, THREAD_COUNTS, strict=True):
        real, large, means, goals = points = [list[tuple[float, float]]() for _ in styles]
        for row, target in enumerate(TARGETS):
            ratios = results.ratios(target, threads)
            for matrix, ratio in ratios.items():
                if LARGE_SUFFIX.search(matrix):
                    large.append((ratio, row + 0.2))
                else:
                    real.append((ratio, row - 0.2))
            if ratios:
                means.append((statistics.geometric_mean(ratios.values()), row))
            if goal := target.goal(results.settings["cpu_vendor"]):
                goals.append((goal, row))
        for (label, style), places in zip(styles.items(), points, strict=True):
            xs, ys = [x for x, _ in places], [y for _, y in places]
            panel.plot(xs, ys, linestyle="", label=label, **style)
        for row in range(0, len(TARGETS), 2):
            panel.axhspan(row - 0.5, row + 0.5, color="#f2f2f2", zorder=0)
        panel.axvline(1, color="gray", linewidth=0.8, zorder=1)
        panel.set_xscale("log", base=2)
        panel.xaxis.set_major_formatter("{x:g}×")
        panel.set_title(f"{threads_text(threads)} of {results.settings['cpu']}", fontsize=9)
        panel.set_xlabel("the peer's time over SparDial's")
    labels = [f"{target.title} / {PEER_TITLES[target.peer]}" for target in TARGETS]
    panels[0].set_yticks(range(len(TARGETS)), labels)
    panels[0].set_ylim(len(TARGETS) - 0.5, -0.5)
    figure.get_layout_engine().set(rect=(0, 0.06, 1, 0.94))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="lower center", ncol=4, frameon=False)
    figure.savefig(file, metadata={"Date": None, "Creator": None})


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
        default=Path(__file__).resolve().parent.parent / "docs" / "performance.md",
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
