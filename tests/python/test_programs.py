"""The benchmark's forty programs agree with their plain selves."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).resolve().parents[2] / "bench" / "python"))
import run_programs


@pytest.mark.parametrize("name", run_programs.PROGRAMS)
def test_a_program_has_its_plain_result(name):
    run_programs.check(name, run_programs.SIZES["check"])
