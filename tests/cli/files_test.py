"""eval, convert, info and bench, against SciPy and NumPy. COMMAND names the program."""

import bz2
import contextlib
import io
import json
import os
import pty
import re
import resource
import signal
import struct
import subprocess
import tarfile
import tempfile
import time
import unittest
import unittest.mock
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

COMMAND = os.environ["COMMAND"]
IS_SANITIZED = os.environ.get("SANITIZED") == "1"
Word = str | Path


def sample(rows: int, cols: int, seed: int = 1) -> Any:
    """Small whole numbers, which keep every sum exact."""
    random = np.random.default_rng(seed)
    return random.integers(1, 9, (rows, cols)) * (random.random((rows, cols)) < 0.4) * 1.0


def elements(matrix: Any) -> Any:
    return matrix.toarray() if sp.issparse(matrix) else matrix


def pixels_of(png: bytes) -> Any:
    """Decodes an 8-bit grey picture without filters."""
    assert png.startswith(b"\x89PNG\r\n\x1a\n")
    chunks: dict[bytes, bytes] = {}
    rest = png[8:]
    while rest:
        end = 8 + int.from_bytes(rest[:4])
        assert zlib.crc32(rest[4:end]) == int.from_bytes(rest[end : end + 4])
        chunks[rest[4:8]] = chunks.get(rest[4:8], b"") + rest[8:end]
        rest = rest[end + 4 :]
    # A chunk whose name starts in lower case is optional.
    assert [name for name in chunks if name[:1].isupper()] == [b"IHDR", b"IDAT", b"IEND"]
    width, height, *kind = struct.unpack(">II5B", chunks[b"IHDR"])
    lines = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), "u1").reshape(height, 1 + width)
    assert kind == [8, 0, 0, 0, 0] and not lines[:, 0].any()
    return lines[:, 1:]


def cap_memory() -> None:
    if not IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, *words: Word, **options: Any) -> "subprocess.CompletedProcess[bytes]":
        return subprocess.run([COMMAND, *words], cwd=self.folder, capture_output=True, **options)

    def output(self, *words: Word, **options: Any) -> bytes:
        done = self.start(*words, **options)
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        return done.stdout

    def printed(self, *words: Word, **options: Any) -> Any:
        return scipy.io.mmread(io.BytesIO(self.output(*words, **options)))

    def report(self, *words: Word) -> Any:
        return json.loads(self.output(*words, "--json"))

    def refuses(self, status: int, cause: str, *words: Word) -> None:
        done = self.start(*words, preexec_fn=cap_memory)
        self.assertEqual((done.returncode, done.stdout), (status, b""), done.stderr)
        self.assertRegex(done.stderr.decode(), rf"\Aspardial: .*{re.escape(cause)}.*\n\Z")

    def same(self, actual: Any, expected: Any) -> None:
        self.assertEqual(actual.shape, expected.shape)
        np.testing.assert_array_equal(elements(actual), elements(expected))

    def mtx(self, name: str, matrix: Any) -> str:
        scipy.io.mmwrite(self.folder / f"{name}.mtx", matrix)
        return f"{name}.mtx"

    def text(self, name: str, text: str) -> str:
        (self.folder / name).write_text(text)
        return name

    def npz(self, **arrays: Any) -> str:
        np.savez(self.folder / "a.npz", **arrays)
        return "a.npz"


class Convert(CommandTest):
    def test_every_format_of_scipy_is_read(self) -> None:
        A = sample(6, 8)
        kinds = [sp.csr_matrix, sp.csc_array, sp.coo_matrix, sp.dia_matrix]
        for matrix in [*(kind(A) for kind in kinds), sp.bsr_matrix(A, blocksize=(3, 2))]:
            for compressed in (False, True):
                with self.subTest(format=matrix.format, compressed=compressed):
                    sp.save_npz(self.folder / "a.npz", matrix, compressed=compressed)
                    self.same(self.printed("convert", "a.npz", "-"), A)

    def test_every_type_keeps_its_bits_through_npz(self) -> None:
        for code in "? i1 u1 i2 u2 i4 u4 i8 u8 f4 f8 c8 c16".split():
            with self.subTest(code):
                A = sp.csr_matrix(sample(5, 7)).astype(code)
                if code != "?":
                    A.data[0] = (np.iinfo if code[0] in "iu" else np.finfo)(A.dtype).max
                sp.save_npz(self.folder / "a.npz", A)
                self.output("convert", "a.npz", "b.npz")
                B = sp.load_npz(self.folder / "b.npz")
                self.assertEqual((B.format, B.dtype), ("csr", A.dtype))
                self.same(B, A)
        self.assertIsNone(zipfile.ZipFile(self.folder / "b.npz").testzip())

    def test_arrays_are_read_in_any_order_of_bytes_or_axes(self) -> None:
        A = sp.bsr_matrix(sample(6, 8) * (1 + 2j), blocksize=(3, 2))
        name = self.npz(
            format="bsr",
            shape=np.array(A.shape, ">u2"),
            data=np.asfortranarray(A.data.astype(">c16")),
            indices=A.indices.astype(">i4"),
            indptr=A.indptr.astype("u1"),
        )
        self.same(self.printed("convert", name, "-"), A)

    def test_vectors_and_tensors_of_newer_scipy_are_read(self) -> None:
        for arrays in (
            {"format": "coo", "coords": [[2, 0]]},
            {"format": "coo", "row": [0, 0], "col": [2, 0]},
            {"format": "csr", "indptr": [0, 2], "indices": [2, 0]},
        ):
            name = self.npz(shape=[3], data=[5, 7], **arrays)
            self.same(self.printed("convert", name, "-"), np.array([[7], [0], [5]]))
        name = self.npz(format="coo", shape=[2, 3, 4], data=[5, 7], coords=[[1, 0], [2, 1], [0, 3]])
        text = self.output("convert", name, "-", "--to", "tns")
        self.assertEqual(text, b"# spardial extents: 2 3 4\n1 2 4 7\n2 3 1 5\n")
        self.output("convert", "-", "b.npz", "--from", "tns", input=text)
        self.same(np.load(self.folder / "b.npz")["coords"], np.array([[0, 1], [1, 2], [3, 0]]))

    def test_a_faulty_npz_is_refused_with_its_array(self) -> None:
        good = {"format": "csr", "shape": [2, 2], "indptr": [0, 1, 2], "indices": [1, 0]}
        good["data"] = [1.0, 2.5]
        changes: dict[str, dict[str, Any]] = {
            "'lil' is unknown": {"format": "lil"},
            "negative extent": {"shape": [2, -2]},
            "needs one more than 1000000000000": {"shape": [10**12, 2]},
            "'indptr' has 3 at position 2": {"indptr": [0, 1, 3]},
            "'indptr' has 1 at position 0": {"indptr": [1, 1, 2]},
            "'indptr' has 1 at position 2": {"indptr": [0, 2, 1]},
            "'indices' has 2 at position 0": {"indices": [2, 0]},
            "'indices' has 0.5 at position 1": {"indices": [1, 0.5]},
            "but 'data' has 1": {"data": [1.0]},
            "has 2 dimensions": {"data": [[1.0, 2.0]]},
            "the type '|O'": {"data": np.array([1, None])},
            "do not divide": {"format": "bsr", "data": np.ones((2, 3, 1))},
            "no row.npy": {"format": "coo"},
        }
        for cause, change in changes.items():
            with self.subTest(cause):
                self.refuses(1, cause, "convert", self.npz(**good | change), "-")
        self.refuses(1, "2.5 at position 1", "convert", self.npz(**good), "-", "--type", "i32")
        self.refuses(1, "holds 'arr_0.npy'", "convert", self.npz(arr_0=np.eye(2)), "-")
        self.refuses(1, "not a zip archive", "convert", self.text("a.npz", "1 2 3\n"), "-")

    def test_a_claim_in_an_npz_takes_no_memory(self) -> None:
        claim = b"{'descr': '<i8', 'fortran_order': False, 'shape': (2305843009213693952,)}"
        path = self.folder / "a.npz"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(
                "format.npy", b"\x93NUMPY\1\0" + len(claim).to_bytes(2, "little") + claim
            )
        self.refuses(1, "promises the shape", "info", path)
        whole = bytearray(path.read_bytes())
        struct.pack_into("<I", whole, whole.index(b"PK\1\2") + 24, 4_000_000_000)
        path.write_bytes(whole)
        self.refuses(1, "4000000000", "info", path)
        # The member's own header now agrees with the directory.
        struct.pack_into("<I", whole, 22, 4_000_000_000)
        path.write_bytes(whole)
        self.refuses(1, "4000000000 bytes promised", "info", path)

    def test_a_member_of_an_npz_unpacks_only_within_the_limits(self) -> None:
        path = self.folder / "a.npz"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("format.npy", bytes(1 << 22))
            archive.writestr("filler", np.random.default_rng(1).bytes(1 << 20))
        whole = bytearray(path.read_bytes())
        for size, cause in [(100, "the 100 bytes promised"), (900 << 20, "the limit is 512 MiB")]:
            for place in (22, whole.rindex(b"format.npy") - 22):
                struct.pack_into("<I", whole, place, size)
            path.write_bytes(whole)
            self.refuses(1, cause, "info", path)

    def test_an_npz_is_read_with_zip64_records_and_other_members(self) -> None:
        A = sp.csr_matrix(sample(6, 8))
        path = self.folder / "a.npz"
        for compressed in (False, True):
            with unittest.mock.patch("zipfile.ZIP64_LIMIT", 10):
                sp.save_npz(path, A, compressed)
            self.assertIn(b"PK\6\6", path.read_bytes())
            self.same(self.printed("convert", path, "-"), A)
        with zipfile.ZipFile(path, "a") as archive:
            archive.writestr("größe.txt", "6 x 8")
            with self.assertWarnsRegex(UserWarning, "Duplicate name"):
                with archive.open("data.npy", "w") as member:
                    np.save(member, 2 * A.data)
        self.same(self.printed("convert", path, "-"), 2 * A)

    def test_huge_extents_take_no_memory(self) -> None:
        name = self.text("a.tns", f"{1 << 40} 2 3\n2 {1 << 40} 4\n")
        self.output("convert", name, "a.npz", preexec_fn=cap_memory)
        self.assertEqual(sp.load_npz(self.folder / "a.npz").row.tolist(), [1, (1 << 40) - 1])
        self.output("info", "a.npz", "--spy", "a.png", preexec_fn=cap_memory)
        square = self.output("eval", "ij,jk->ik", name, name).decode().splitlines()
        self.assertEqual(square[2:], ["2 2 12", f"{1 << 40} {1 << 40} 12"])
        self.refuses(1, "would dwarf it", "bench", name)

    def test_a_chain_of_formats_changes_nothing(self) -> None:
        A = sp.coo_matrix(sample(5, 7) * (1 / 3 + 1j))
        names = [self.mtx("a", A), "b.tns.gz", "c.NPZ", "d.mtx.gz"]
        for source, target in zip(names, names[1:], strict=False):
            summary = self.report("convert", source, target)
            self.assertEqual((summary["shape"], summary["nnz"]), ([5, 7], A.nnz))
        self.same(scipy.io.mmread(self.folder / "d.mtx.gz"), scipy.io.mmread(self.folder / "a.mtx"))

    def test_options_reach_the_reader_and_the_writer(self) -> None:
        name = self.text("g.txt", "0 2 5\n")
        self.same(self.printed("convert", name, "-"), np.array([[0, 0, 5], [0, 0, 0], [0, 0, 0]]))
        kept = self.printed("convert", name, "-", "--keep-numbers", "--unweighted")
        self.same(kept, np.array([[0, 0, 1], [0, 0, 0], [0, 0, 0]]))
        self.assertEqual(
            self.output(*f"convert {name} - --undirected --pattern --symmetry symmetric".split()),
            b"%%MatrixMarket matrix coordinate pattern symmetric\n3 3 1\n3 1\n",
        )
        layer = self.text("w.smtx", "1, 2, 1\n0 1\n1\n")
        self.same(self.printed("convert", layer, "-"), np.array([[0, 1]]))

    def test_a_failure_leaves_the_output_as_it_was(self) -> None:
        good = self.mtx("a", sp.coo_matrix(sample(3, 3)))
        old = self.text("old.mtx", "old")
        self.refuses(1, "absent.mtx: cannot open", "convert", "absent.mtx", old)
        self.refuses(1, "g.txt, line 2", "convert", self.text("g.txt", "0 1\n0 x\n"), old)
        self.refuses(1, "has rank 3", "convert", self.text("t.tns", "1 1 1 1\n"), old)
        self.refuses(1, "gives the rank 0", "convert", self.text("t.tns", "1\n"), old)
        self.refuses(1, "gives the rank 9", "convert", self.text("t.tns", "1 " * 10), old)
        self.refuses(1, "not symmetric", "convert", good, old, "--symmetry", "symmetric")
        self.assertEqual((self.folder / old).read_text(), "old")
        self.refuses(1, "a .smtx file cannot be written", "convert", good, "a.smtx")
        self.refuses(1, "No space left", "convert", good, "/dev/full")
        self.refuses(2, "only for Matrix Market", "convert", good, "a.npz", "--pattern")
        self.refuses(2, "needs a file", "convert", good, "-", "--json")
        self.assertEqual(len(list(self.folder.iterdir())), 4)


class Formats(CommandTest):
    def test_an_edge_list_is_known_by_its_name_or_its_text(self) -> None:
        path = sp.coo_matrix(([1, 1], ([5, 6], [6, 7])), (8, 8))
        for ending in ("edgelist", "el", "konect", "dat", "txt"):
            self.same(self.printed("convert", self.text(f"g.{ending}", "5 6\n6 7\n"), "-"), path)
        konect = self.text("out.path", "% asym unweighted\n6 7\n7 8\n")
        self.same(self.printed("convert", konect, "-"), path)
        self.same(self.printed("convert", "-", "-", input=b"to,from\n6,5\n7,6\n"), path)
        self.refuses(1, "--from", "convert", self.text("numbers", "3 3 1\n1 2 5\n"), "-")
        self.output("convert", konect, "matrix.graph", "--to", "mtx")
        self.same(self.printed("convert", "matrix.graph", "-"), path)
        metis = self.text("g.graph", "2 1\n2\n1\n")
        self.same(self.printed("convert", metis, "-"), np.array([[0, 1], [1, 0]]))

    def test_harwell_boeing_from_scipy_is_read(self) -> None:
        for A in (sample(9, 9) / -3, sample(9, 9) * -1e200, sample(9, 9).astype(np.int32)):
            scipy.io.hb_write(self.folder / "a.rua", sp.csc_matrix(A))
            self.same(self.printed("convert", "a.rua", "-"), A)
            self.same(
                self.printed("convert", "-", "-", input=(self.folder / "a.rua").read_bytes()), A
            )

    def test_the_main_member_of_an_archive_is_read(self) -> None:
        A = sample(5, 5)
        matrix, side = self.mtx("a", sp.coo_matrix(A)), self.mtx("b", sample(5, 1))
        for compression in ("gz", "bz2", "xz"):
            path = self.folder / f"m.tar.{compression}"
            with tarfile.open(path, f"w:{compression}") as archive:
                archive.add(self.folder / side, "m/m_b.mtx")
                archive.add(self.folder / matrix, "m/m.mtx")
                archive.add(self.folder / side, "m/m_x.mtx")
            self.same(self.printed("convert", path, "-"), A)
            self.same(self.printed("convert", "-", "-", input=path.read_bytes()), A)
            path.write_bytes(path.read_bytes()[:-20])
            self.refuses(1, "download the file again", "convert", path, "-")
        (self.folder / "g.el.bz2").write_bytes(bz2.compress(b"0 1\n"))
        self.same(self.printed("convert", "g.el.bz2", "-"), np.array([[0, 1], [0, 0]]))
        with zipfile.ZipFile(self.folder / "g.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
            zipped.writestr("g.el", "0 1\n")
        self.same(self.printed("convert", "g.zip", "-"), np.array([[0, 1], [0, 0]]))
        with zipfile.ZipFile(self.folder / "g.zip", "a") as zipped:
            zipped.writestr("h.el", "1 0\n")
        self.refuses(1, "holds 'g.el, h.el'", "convert", "g.zip", "-")

    def test_integers_beyond_a_double_keep_their_digits(self) -> None:
        banner = "%%MatrixMarket matrix coordinate integer general\n"
        text = banner + "2 2 2\n1 1 -3\n1 2 9007199254740993\n"
        self.output("convert", self.text("a.mtx", text), "a.tns")
        self.assertEqual(self.output("convert", "a.tns", "-").decode(), text)
        edges = self.text("g.txt", "0 0 -3\n0 1 9007199254740993\n")
        self.assertEqual(self.output("convert", edges, "-").decode(), text)
        unsigned = self.output("convert", self.text("u.tns", f"1 {2**64 - 1}\n"), "-")
        self.assertEqual(int(unsigned.split()[-1]), 2**64 - 1)

    def test_advice_names_the_commands_options(self) -> None:
        self.refuses(1, "--unweighted", "info", self.text("g.txt", "0 1 2 3\n"))
        self.refuses(1, "--node-map", "info", self.text("g.txt", "ann bob\n"))
        name = self.text("a.mtx", "%%MatrixMarket matrix array integer general\n1 1\n1.5\n")
        self.refuses(1, "use --type f64", "info", name)
        self.refuses(1, "use --type c128", "info", self.mtx("c", np.eye(2) * 1j), "--type", "f32")

    def test_edge_lists_share_their_rows_and_one_map(self) -> None:
        a, b = self.text("a.txt", "0 1\n1 3\n"), self.text("b.txt", "0 2\n2 3\n")
        self.same(self.printed("eval", "ij,ij->", a, b), np.array([[0]]))
        self.same(self.printed("eval", "ij,ij->", a, self.text("c.txt", "1 3\n7 7\n")), np.eye(1))
        a = self.text("a.csv", 'from,to\nann,"b, c"\n')
        b = self.text("b.csv", 'from,to\n"b, c",dee\n')
        for _ in range(2):
            product = self.printed("eval", "ij,jk->ik", a, b, "--node-map", "map.csv")
            self.same(product, np.array([[0, 0, 1], [0, 0, 0], [0, 0, 0]]))
        self.assertEqual(
            (self.folder / "map.csv").read_text(), 'row,node\n0,ann\n1,"b, c"\n2,dee\n'
        )
        self.refuses(2, "would replace it", "info", "--node-map", a, b)
        self.refuses(2, "of its own", "convert", a, "new.mtx", "--node-map", "./new.mtx")
        self.refuses(2, "only for edge lists", "info", self.mtx("m", np.eye(2)), "--node-map", "n")

    def test_a_node_map_stays_true_to_its_results(self) -> None:
        a, b = self.text("a.csv", "from,to\nann,bob\n"), self.text("b.csv", "from,to\nbob,cy\n")
        self.refuses(1, "cannot create", "convert", a, "absent/a.mtx", "--node-map", "m.csv")
        self.refuses(1, "cannot create", "convert", a, "a.mtx", "--node-map", "absent/m.csv")
        self.assertEqual(len(list(self.folder.iterdir())), 2)
        self.output("convert", a, "a.mtx", "--node-map", "m.csv")
        self.refuses(2, "numbers other nodes", "convert", b, "b.mtx", "--node-map", "m.csv")
        self.assertEqual((self.folder / "m.csv").read_text(), "row,node\n0,ann\n1,bob\n")
        self.assertFalse((self.folder / "b.mtx").exists())

    def test_a_signal_leaves_no_file(self) -> None:
        sp.save_npz(
            self.folder / "a.npz", sp.csr_matrix(np.random.default_rng(1).random((900, 900))), False
        )
        out = self.folder / "out"
        out.mkdir()

        def is_writing(process: int) -> bool:
            with contextlib.suppress(OSError):
                files = Path(f"/proc/{process}/fd").iterdir()
                return any(file.readlink().parent == out.resolve() for file in files)
            return False

        for number, name in [
            (signal.SIGINT, "b.mtx.gz"),
            (signal.SIGTERM, "b.tns.gz"),
            (signal.SIGTERM, "b.npz"),
        ]:
            with subprocess.Popen(
                [COMMAND, "convert", self.folder / "a.npz", out / name],
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as process:
                while process.poll() is None and not is_writing(process.pid):
                    time.sleep(0.001)
                process.send_signal(number)
            self.assertEqual((process.returncode, list(out.iterdir())), (-number, []))


class Eval(CommandTest):
    def test_results_equal_numpys(self) -> None:
        A, B, x = sample(5, 7), sample(7, 5, 2), sample(7, 1, 3)
        a, b = self.mtx("a", sp.coo_matrix(A)), self.mtx("b", sp.coo_matrix(B.astype(int)))
        number = self.mtx("number", sp.coo_matrix([[3.0]]))
        for words, expected, is_sparse in [
            (["ij,jk->ik", a, b], A @ B, True),
            (["ij,jk", a, b, "--result", "dense"], A @ B, False),
            (["ij,jk->ik", a, self.mtx("dense", B * 1j)], A @ B * 1j, False),
            (["ij,j->i", a, self.mtx("column", x)], A @ x, False),
            (["ij,j->i", a, self.mtx("row", sp.coo_matrix(x.T))], A @ x, True),
            (["ij,ji->", a, b], np.array([[np.trace(A @ B)]]), False),
            ([",ij->ji", number, a], 3 * A.T, True),
        ]:
            with self.subTest(words[0]):
                result = self.printed("eval", *words)
                self.same(result, expected)
                self.assertEqual(sp.issparse(result), is_sparse)

    def test_a_file_that_stands_twice_is_read_once(self) -> None:
        A = sample(5, 5)
        text = (self.folder / self.mtx("a", sp.coo_matrix(A))).read_bytes()
        self.same(self.printed("eval", "ij,jk->ik", "-", "-", input=text), A @ A)

    def test_tensors_are_read_and_written(self) -> None:
        tensor = self.text("t.tns", "1 2 1 3\n2 1 2 4\n")
        self.output("eval", "ijk,kr->ijr", tensor, self.mtx("u", np.eye(2)[::-1]), "-o", "r.tns")
        entries = np.loadtxt(self.folder / "r.tns")
        self.assertEqual(entries[entries[:, 3] != 0].tolist(), [[1, 2, 2, 3], [2, 1, 1, 4]])
        self.refuses(1, "has rank 3", "eval", "ijk->kji", tensor)

    def test_mistakes_are_named(self) -> None:
        a = self.mtx("a", sp.coo_matrix(sample(5, 7)))
        self.refuses(1, "7", "eval", "ij,jk->ik", a, a, "-o", "c.mtx")
        self.refuses(1, "2 operands, but the call has 1", "eval", "ij,jk->ik", a)
        self.refuses(1, "its rank is 2", "eval", "ij,j->i", a, a)
        self.refuses(1, "unexpected ';'", "eval", "ij;jk", a, a)
        self.refuses(2, "files", "eval", "ij")
        self.assertFalse((self.folder / "c.mtx").exists())


class Info(CommandTest):
    def test_statistics_equal_numpys(self) -> None:
        A = np.triu(np.tril(sample(40, 30), 5), -8)
        lengths = np.count_nonzero(A, axis=1)
        rows, cols = A.nonzero()
        expected = {
            "rows": 40,
            "cols": 30,
            "nnz": len(rows),
            "density": len(rows) / A.size,
            "shortest_row": lengths.min(),
            "mean_row": lengths.mean(),
            "longest_row": lengths.max(),
            "row_deviation": lengths.std(),
            "empty_rows": (lengths == 0).sum(),
            "diagonal_entries": (rows == cols).sum(),
            "lower_bandwidth": (rows - cols).max(),
            "upper_bandwidth": (cols - rows).max(),
        }
        report = self.report("info", self.mtx("a", A))
        for key, value in expected.items():
            self.assertAlmostEqual(report[key], value, msg=key)
        self.assertRegex(self.output("info", "a.mtx").decode(), r"\Ashape: +40 x 30\n")
        empty = self.text("e.mtx", "%%MatrixMarket matrix coordinate real general\n0 0 0\n")
        self.assertIsNone(self.report("info", empty, "--spy", "e.png")["density"])

    def test_symmetry_is_found_from_the_values(self) -> None:
        A = sample(6, 6) * (1 + 2j)
        for matrix, symmetry, pattern in [
            (A + A.T, "symmetric", True),
            (A - A.T, "skew-symmetric", True),
            (A + A.conj().T, "hermitian", True),
            (A + 2 * A.T, "general", True),
            (A, "general", False),
        ]:
            entries = sp.coo_matrix(matrix)
            # The second is hypersparse.
            for size in (6, 1 << 30):
                entries.resize(size, size)
                sp.save_npz(self.folder / "a.npz", entries)
                report = self.report("info", "a.npz")
                found = report["symmetry"], report["symmetric_pattern"]
                self.assertEqual(found, (symmetry, pattern))

    def test_the_layout_follows_the_pattern_and_the_width(self) -> None:
        band = self.mtx("a", sp.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (2000, 2000)))
        self.assertIn("diagonals", self.report("info", band)["layout"])
        self.assertNotIn("diagonals", self.report("info", band, "--width", "64")["layout"])

    def test_the_picture_shows_each_entry_and_nothing_else(self) -> None:
        def picture(matrix: Any) -> Any:
            self.output("info", self.mtx("a", sp.coo_matrix(matrix)), "--spy", "a.png")
            return pixels_of((self.folder / "a.png").read_bytes())

        A = sample(4, 8)
        self.same(picture(A) < 255, np.kron(A, np.ones((128, 128))) != 0)
        grey = picture(sp.coo_matrix(([1, 1, 1], ([0, 1, 2047], [0, 3, 9])), (2048, 4096)))
        self.assertEqual(np.argwhere(grey < 255).tolist(), [[0, 0], [511, 2]])
        self.assertLess(grey[0, 0], grey[511, 2])
        self.refuses(2, "would replace it", "info", "a.mtx", "--spy", "a.mtx")
        first = (self.folder / "a.mtx").read_bytes()
        self.refuses(2, "would replace it", "info", "--spy", "a.mtx", self.mtx("b", A))
        self.assertEqual((self.folder / "a.mtx").read_bytes(), first)
        self.refuses(1, "cannot create", "info", "a.mtx", "--spy", "absent/a.png")


class Bench(CommandTest):
    def test_each_kernel_is_timed_and_gives_numpys_norm(self) -> None:
        A = sample(30, 20)
        x, U, V = (np.resize(np.arange(1, 8), shape) for shape in [20, (30, 3), (20, 3)])
        name = self.mtx("a", sp.coo_matrix(A))
        report = self.report("bench", name, "--width", "3", "--seconds", "0.01", "--threads", "1")
        results = [A @ x, A @ x, A @ V, A @ V, A * (U @ V.T)]
        for kernel, result in zip(report["kernels"], results, strict=True):
            self.assertAlmostEqual(kernel["result_norm"], np.linalg.norm(result))
            operations = 2 * np.count_nonzero(A) * (1 if result.ndim == 1 else 3)
            self.assertAlmostEqual(kernel["gflops"] * kernel["call_us"] * 1e3, operations)
        self.assertEqual(report["threads"], 1)
        self.refuses(2, "--seconds", "bench", name, "--seconds", "nan")

    def test_a_terminal_gets_a_bar_that_is_wiped(self) -> None:
        name = self.mtx("a", sp.coo_matrix(sample(30, 20)))
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        self.addCleanup(os.close, terminal)
        words = [COMMAND, "bench", name, "--width", "3", "--seconds", "1"]
        environment = os.environ | {"TERM": "xterm"}
        with subprocess.Popen(
            words, cwd=self.folder, stdout=terminal, stderr=terminal, env=environment
        ) as process:
            shown = b""
            while b"sddmm" not in shown and b"spardial:" not in shown:
                shown += os.read(screen, 4096)
        self.assertEqual(process.returncode, 0)
        self.assertRegex(shown, rb"\r\[#+ *\] +\d+% +\d+ s  timing a.mtx\x1b\[K\r\x1b\[Kshape:")


class Cache(CommandTest):
    def test_json_gives_any_folder_back(self) -> None:
        folder = str(self.folder / 'a "b"\\\té')
        environment = os.environ | {"SPARDIAL_CACHE_DIR": folder}
        report = json.loads(self.output("cache", "info", "--json", env=environment))
        self.assertEqual((report["folder"], report["kernels"]), (folder, 0))

    def test_json_is_utf8_even_if_a_folders_name_is_not(self) -> None:
        environment = os.environb | {b"SPARDIAL_CACHE_DIR": bytes(self.folder) + b"/caf\xe9 2"}
        report = json.loads(self.output("cache", "info", "--json", env=environment).decode())
        self.assertEqual(report["folder"], f"{self.folder}/caf\ufffd 2")


if __name__ == "__main__":
    unittest.main()
