"""Runs bench/report/grid_report.py on made-up results."""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

REPORT = Path(__file__).resolve().parents[2] / "bench/report/grid_report.py"


def result(operation, format, input, peer_seconds, **changes):
    row = {"operation": operation, "format": format, "input": input, "peer": "SciPy", "threads": 1}
    return {**row, "target": None, "seconds": 1.0, "peer_seconds": peer_seconds, **changes}


class GridReportTest(unittest.TestCase):
    def report(self, results):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "grid.json").write_text(json.dumps({"cpu": "Chip", "results": results}))
        command = [sys.executable, REPORT, "grid.json", "--plot", "grid.svg"]
        text = subprocess.check_output(command, cwd=folder, text=True)
        labels = [
            node.text for node in ElementTree.parse(folder / "grid.svg").iterfind(".//{*}text")
        ]
        return [" ".join(line.split()) for line in text.splitlines() if line], labels

    def test_the_worst_cell_is_first_and_each_is_drawn(self):
        lines, labels = self.report(
            [
                result("add", "csr", "a", 2, target=5),
                result("add", "csr", "b", 8, target=5),
                result("add", "coo", "a", 0.25),
                result("add", "csr", "a", None, threads=2, seconds=0.5),
            ]
        )
        self.assertEqual(
            lines[1:],
            [
                "Against SciPy: 1.00x over 2 cells, of which 2 fall short",
                "add coo 0.25x of 0.8x worst 0.25x on a",
                "add csr 4.00x of 5x worst 2.00x on a",
                "Against one thread: 2.00x over 1 cells, of which 0 fall short",
                "add csr 2.00x worst 2.00x on a",
            ],
        )
        self.assertLessEqual({"0.2", "4.0", "add", "coo", "csr"}, set(labels))


if __name__ == "__main__":
    unittest.main()
