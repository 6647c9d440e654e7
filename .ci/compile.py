"""compile.py COMMAND...: a compiler launcher for the batches of batches.py.

If a batch fails, its parts are compiled apart and linked into the same object. So only what
would fail without batches fails with them.
"""

import subprocess
import sys
from pathlib import Path

import batches


def value_of(command: list[str], option: str) -> str:
    return command[command.index(option) + 1]


def compile_apart(command: list[str], parts: list[list[Path]]) -> int:
    folder = Path(value_of(command, "-o")).with_suffix(".parts").resolve()
    folder.mkdir(exist_ok=True)
    objects = [folder / f"{number}.o" for number in range(len(parts))]
    for part, output in zip(parts, objects, strict=True):
        source = batches.write(output.with_suffix(".cpp"), part)
        own = list(command)
        for option, path in {"-c": source, "-o": output, "-MF": output.with_suffix(".d")}.items():
            own[own.index(option) + 1] = str(path)
        if status := compile_file(own):
            return status
    rules = [output.with_suffix(".d").read_text() for output in objects]
    Path(value_of(command, "-MF")).write_text("".join(rules))
    return subprocess.call(["ld", "-r", "-o", value_of(command, "-o"), *objects])


def compile_file(command: list[str]) -> int:
    sources = batches.members(Path(value_of(command, "-c")))
    if len(sources) == 1:
        return subprocess.call(command)
    together = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=False)
    if together.returncode == 0:
        print(together.stderr, end="", file=sys.stderr)
        return 0
    return compile_apart(command, batches.split(sources, together.stderr))


if __name__ == "__main__":
    sys.exit(compile_file(sys.argv[1:]))
