"""What a new process pays for its first kernels, in time and memory, beside one that uses Eigen."""

import argparse
import contextlib
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

MIB = 1 << 20


def run(program: Path, cache: str) -> tuple[str, float]:
    """Its output and milliseconds, from before it starts until it has ended."""
    environment = os.environ | {"SPARDIAL_CACHE_DIR": cache}
    start = time.perf_counter()
    output = subprocess.run(program, env=environment, check=True, stdout=subprocess.PIPE).stdout
    return output.decode(), 1e3 * (time.perf_counter() - start)


def peak_bytes(program: Path, cache: str) -> int:
    """A full pipe holds the program at its last line. Its own rusage would count this process."""
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    environment = os.environ | {"SPARDIAL_CACHE_DIR": cache}
    with subprocess.Popen(program, env=environment, stdout=writer) as process:
        time.sleep(0.5)
        status = Path(f"/proc/{process.pid}/status").read_text()
        process.kill()
    os.close(reader)
    os.close(writer)
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])


def first_product(options: argparse.Namespace) -> None:
    times: dict[Path, list[float]] = {options.ours: [], options.eigen: []}
    for _ in range(20 * options.rounds):
        answers = set()
        for program, taken in times.items():
            with tempfile.TemporaryDirectory() as empty:
                answer, milliseconds = run(program, empty)
            answers.add(answer)
            taken.append(milliseconds)
        if len(answers) != 1:
            raise SystemExit(f"the products differ: {answers}")
    ours, eigen = (median(taken) for taken in times.values())
    print(f"A process with one SpMV, empty cache: {ours:.2f} ms; with Eigen: {eigen:.2f} ms")
    print(f"  later by {ours - eigen:.2f} ms (target: at most 5)")
    with tempfile.TemporaryDirectory() as empty:
        ours, eigen = (peak_bytes(program, empty) / MIB for program in times)
    print(f"Its peak resident memory: {ours:.1f} MiB; with Eigen: {eigen:.1f} MiB")
    print(f"  more by {ours - eigen:.1f} MiB (target: at most 10)")
    print(
        f"The runtime library: {options.library.stat().st_size / MIB:.2f} MiB (target: at most 5)"
    )


def first_calls(options: argparse.Namespace) -> None:
    cold: dict[str, list[float]] = {}
    warm: dict[str, list[float]] = {}
    kernels: dict[str, int] = {}
    for _ in range(options.rounds):
        with tempfile.TemporaryDirectory() as cache:
            for times in (cold, warm):
                for line in run(options.examples, cache)[0].splitlines():
                    milliseconds, compiled, from_disk, text = line.split(" ", 3)
                    if times is cold:
                        kernels[text] = int(compiled)
                    elif (int(compiled), int(from_disk)) != (0, kernels[text]):
                        raise SystemExit(f"the second run missed the disk cache: {text}")
                    times.setdefault(text, []).append(float(milliseconds))

    first, *examples = (text for text in kernels if kernels[text] > 0)
    print(f"\n{'A first call, planning included; ms a kernel':48} kernels  compiled  from disk")
    compiles: list[float] = []
    hits: list[float] = []
    for text in examples:
        compiles += [median(cold[text]) / kernels[text]] * kernels[text]
        hits += [median(warm[text]) / kernels[text]] * kernels[text]
        print(f"{text:48} {kernels[text]:7} {compiles[-1]:9.1f} {hits[-1]:10.2f}")
    print(f"Median compilation: {median(compiles):.1f} ms (target: at most 50)")
    print(f"Slowest disk hit: {max(hits):.2f} ms (target: at most 2)")
    print(f"The process's first kernel: {median(cold[first]):.1f} ms with loading the compiler,")
    print(f"  and {median(warm[first]):.2f} ms from disk")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("ours", "eigen", "examples", "library"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    options = parser.parse_args()
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"Medians on {cpu[1] if cpu else 'an unknown CPU'}\n")
    first_product(options)
    first_calls(options)


if __name__ == "__main__":
    main()
