"""eval and explain on files of Linalg, against SciPy and NumPy. COMMAND names the program."""

import re
import unittest
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from files_test import CommandTest, elements, sample

FIXTURES = Path(__file__).parent / "linalg"
MATVEC = FIXTURES / "matvec.mlir"

LEVELS = {
    "CSR": "(i, j) -> (i : dense, j : compressed)",
    "CSC": "(i, j) -> (j : dense, i : compressed)",
    "DCSR": "(i, j) -> (i : compressed, j : compressed)",
    "COO": "(i, j) -> (i : compressed(nonunique), j : singleton)",
    "BSR": "(i, j) -> (i floordiv 2 : dense, j floordiv 2 : compressed, "
    "i mod 2 : dense, j mod 2 : dense)",
    "CSF": "(i, j, k) -> (i : compressed, j : compressed, k : compressed)",
}
CSR = "tensor<?x?xf64, #CSR>"
MATRIX = "tensor<?x?xf64>"
VECTOR = "tensor<?xf64>"

# The lines of a file that LinalgTest.function writes.
SIGNATURE = len(LEVELS) + 1
OPERATION = SIGNATURE + 1

A = sample(6, 8)
B = sample(6, 8, seed=2)
X = sample(8, 1, seed=3) + 1
Y = sample(6, 1, seed=4) + 2


def element_of(tensor: str) -> str:
    return re.findall(r"complex<\w+>|[fi]\d+", tensor)[0]


class LinalgTest(CommandTest):
    def function(self, types: list[str], operations: str, result: str = "") -> str:
        """The arguments are %0, %1 and so on. It returns %r, by default of the last one's type."""
        result = result or types[-1]
        lines = [f"#{name} = #sparse_tensor.encoding<{{map = {m}}}>" for name, m in LEVELS.items()]
        arguments = ", ".join(f"%{number}: {kind}" for number, kind in enumerate(types))
        lines += [f"func.func @f({arguments}) -> {result} {{", operations]
        return self.text("k.mlir", "\n".join([*lines, f"return %r : {result}", "}"]))

    def named(self, operation: str, *types: str) -> str:
        inputs = f"%0, %1 : {types[0]}, {types[1]}"
        line = f"%r = linalg.{operation} ins({inputs}) outs(%2 : {types[2]}) -> {types[2]}"
        return self.function(list(types), line)

    def generic(self, maps: str, types: list[str], body: str, more: tuple[str, ...] = ()) -> str:
        """`maps` is as "i,j; j; i". The body reads %a, %b and so on, and %o, and defines %v."""
        indices = maps.split(";")
        loops = sorted(set(re.findall("[a-z]", maps.replace("floordiv", ""))))
        kinds = ", ".join('"parallel"' if x in indices[-1] else '"reduction"' for x in loops)
        affine = ", ".join(f"affine_map<({', '.join(loops)}) -> ({index})>" for index in indices)
        count = len(types) - 1
        inputs = f"ins({', '.join(f'%{k}' for k in range(count))} : {', '.join(types[:count])})"
        names = [*"abcd"[:count], "o"]
        block = ", ".join(f"%{x}: {element_of(t)}" for x, t in zip(names, types, strict=True))
        operation = (
            f"%r = linalg.generic {{indexing_maps = [{affine}], iterator_types = [{kinds}]}} "
            f"{inputs if count else ''} outs(%{count} : {types[-1]}) {{ ^bb0({block}):\n{body}\n"
            f"linalg.yield %v : {element_of(types[-1])} }} -> {types[-1]}"
        )
        return self.function([*types, *more], operation, types[-1])

    def words(self, *operands: Any) -> list[str]:
        return [x if isinstance(x, str) else self.mtx(f"in{k}", x) for k, x in enumerate(operands)]

    def result(self, file: str | Path, *operands: Any) -> Any:
        return self.printed("eval", file, *self.words(*operands))

    def schedules(self, file: str | Path) -> list[str]:
        text = self.output("explain", file, "--stage", "linalg").decode()
        return re.findall(r"schedule: (\S+)", text)

    def refuses_at(self, line: int, cause: str, file: str | Path, *operands: Any) -> None:
        done = self.start("eval", file, *self.words(*operands))
        self.assertEqual((done.returncode, done.stdout), (1, b""), done.stderr)
        expected = rf"\Aspardial: {re.escape(str(file))}:{line}: .*{re.escape(cause)}.*\n\Z"
        self.assertRegex(done.stderr.decode(), expected)


class Products(LinalgTest):
    def test_matvec_adds_to_its_output_with_the_tuned_kernel(self) -> None:
        self.same(self.result(MATVEC, sp.coo_array(A), X, Y), Y + A @ X)
        self.assertEqual(self.schedules(MATVEC), ["spmv"])

    def test_explain_shows_the_call_of_cusparse_unless_a_stage_is_named(self) -> None:
        text = self.output("explain", MATVEC, "--target", "cusparse")
        self.assertRegex(text, rb"(?s)linalg\.generic.*gpu\.spmv ")
        text = self.output("explain", MATVEC, "--target", "cusparse", "--stage", "linalg")
        self.assertNotIn(b"gpu.spmv", text)

    def test_a_factor_of_zero_drops_the_old_nans_only_where_the_function_says_so(self) -> None:
        scaling = (
            "%zero = arith.constant 0.0 : f64 %drops = arith.cmpf oeq, %3, %zero : f64 "
            f"%y = linalg.map ins(%2 : {VECTOR}) outs(%2 : {VECTOR}) (%old: f64, %unused: f64) {{ "
            "%scaled = arith.mulf %3, %old : f64 %new = arith.select %drops, %zero, %scaled : f64 "
            "linalg.yield %new : f64 }\n"
            f"%r = linalg.matvec ins(%0, %1 : {CSR}, {VECTOR}) outs(%y : {VECTOR}) -> {VECTOR}"
        )
        file = self.function([CSR, VECTOR, VECTOR, "f64"], scaling, VECTOR)
        self.same(self.result(file, A, X, Y, "3"), 3 * Y + A @ X)
        self.same(self.result(file, A, X, Y * np.nan, "0"), A @ X)
        self.assertIn(b"gpu.spmv ", self.output("explain", file, "--target", "cusparse"))
        plain = scaling.replace("yield %new", "yield %scaled")
        file = self.function([CSR, VECTOR, VECTOR, "f64"], plain, VECTOR)
        self.same(self.result(file, A, X, Y * np.nan, "0"), Y * np.nan)

    def test_the_output_may_also_be_a_factor(self) -> None:
        line = f"%r = linalg.matvec ins(%0, %1 : {CSR}, {VECTOR}) outs(%1 : {VECTOR}) -> {VECTOR}"
        self.same(self.result(self.function([CSR, VECTOR], line), A @ B.T, Y), Y + A @ B.T @ Y)

    def test_a_file_is_read_in_the_format_and_type_of_its_argument(self) -> None:
        for encoding in ["", ", #CSC", ", #DCSR", ", #COO", ", #BSR"]:
            with self.subTest(encoding):
                file = self.named("matvec", f"tensor<?x?xf64{encoding}>", VECTOR, VECTOR)
                self.same(self.result(file, sp.coo_array(A), sp.coo_array(X), Y.T), Y + A @ X)
                self.same(self.result(file, A, X, Y), Y + A @ X)
        for element in ["f32", "i32", "complex<f64>"]:
            with self.subTest(element):
                vector = f"tensor<?x{element}>"
                file = self.named("matvec", f"tensor<6x8x{element}, #CSR>", vector, vector)
                self.same(self.result(file, A, X, Y), Y + A @ X)

    def test_short_integers_wrap(self) -> None:
        file = self.named("matvec", "tensor<?x?xi8, #CSR>", "tensor<?xi8>", "tensor<?xi8>")
        self.same(self.result(file, 10 * A, X, Y), (Y + 10 * A @ X).astype(int).astype(np.int8))

    def test_matmul_is_spmm_or_spgemm(self) -> None:
        C = sample(6, 6, seed=5)
        file = self.named("matmul", CSR, MATRIX, MATRIX)
        self.same(self.result(file, A, B.T, C), C + A @ B.T)
        self.assertEqual(self.schedules(file), ["spmm"])
        file = self.named("matmul", CSR, CSR, CSR)
        self.same(self.result(file, A, B.T, C), C + A @ B.T)
        self.assertEqual(self.schedules(file)[0], "spgemm")
        self.same(self.result(self.named("matmul", CSR, CSR, MATRIX), A, B.T, C), C + A @ B.T)

    def test_a_sampled_product_is_sddmm(self) -> None:
        U, V = sample(6, 3) + 1, sample(8, 3, seed=2) + 1
        body = "%p = arith.mulf %b, %c : f64 %q = arith.mulf %a, %p : f64 "
        body += "%v = arith.addf %o, %q : f64"
        file = self.generic("i,j; i,k; j,k; i,j", [CSR, MATRIX, MATRIX, CSR], body)
        self.same(self.result(file, A, U, V, B), B + A * (U @ V.T))
        self.assertEqual(self.schedules(file)[0], "sddmm")

    def test_a_tensor_of_rank_three_comes_from_a_tns_file(self) -> None:
        T = np.stack([A, B])
        entries = [f"{i + 1} {j + 1} {k + 1} {T[i, j, k]}" for i, j, k in np.argwhere(T)]
        tensor = self.text("T.tns", "\n".join([*entries, "2 6 8 0\n"]))
        body = "%p = arith.mulf %a, %b : f64 %v = arith.addf %o, %p : f64"
        file = self.generic("i,j,k; k; i,j", ["tensor<?x?x?xf64, #CSF>", VECTOR, MATRIX], body)
        self.same(self.result(file, tensor, X, np.ones((2, 6))), 1 + T @ X[:, 0])

    def test_a_scalar_is_a_number_or_a_file(self) -> None:
        body = "%p = arith.mulf %a, %b : f64 %q = arith.mulf %3, %p : f64 "
        file = self.generic(
            "i,j; j; i", [CSR, VECTOR, VECTOR], body + "%v = arith.addf %o, %q : f64", ("f64",)
        )
        for alpha in ["-2.5", np.array([[-2.5]])]:
            self.same(self.result(file, A, X, Y, alpha), Y - 2.5 * A @ X)
        self.assertEqual(self.schedules(file), ["spmv"])

    def test_a_dot_product_is_written_as_one_by_one(self) -> None:
        file = self.named("dot", VECTOR, VECTOR, "tensor<f64>")
        self.same(self.result(file, X, X, "3"), 3 + X.T @ X)

    def test_the_linalg_that_explain_prints_runs(self) -> None:
        U, V = sample(6, 64), sample(8, 64, seed=2)
        for call, operands, expected in [
            (["ij,j->i"], [A, X, Y], A @ X),
            (["ij,ik,jk->ij"], [A, U, V], A * (U @ V.T)),
            (["ij,jk->ik", "--formats", "csr,csr"], [A, B.T], A @ B.T),
        ]:
            with self.subTest(call):
                file = self.text("k.mlir", self.output("explain", *call).decode())
                self.same(self.result(file, *operands), expected)
                self.assertEqual(len(self.schedules(file)), 1)

    def test_a_file_may_have_a_byte_order_mark_and_any_line_ends(self) -> None:
        for line_end in ["\r\n", "\r"]:
            text = "\ufeff" + MATVEC.read_text().replace("\n", line_end)
            (self.folder / "K.MLIR").write_bytes(text.encode())
            self.same(self.result("K.MLIR", A, X, Y), Y + A @ X)
            self.refuses_at(4, "one loop indexes both", "K.MLIR", A, Y, Y)


class Bodies(LinalgTest):
    def test_plain_arithmetic_takes_absent_entries_as_zeros(self) -> None:
        for body, expected in [
            ("%v = arith.addf %a, %b : f64", A + B),
            ("%v = arith.mulf %a, %b : f64", A * B),
            ("%d = arith.subf %a, %b : f64 %v = arith.maximumf %d, %b : f64", np.maximum(A - B, B)),
            ("%e = math.exp %a : f64 %v = arith.mulf %e, %b : f64", np.exp(A) * B),
        ]:
            for output in [CSR, MATRIX]:
                with self.subTest(body=body, output=output):
                    file = self.generic("i,j; i,j; i,j", [CSR, CSR, output], body)
                    np.testing.assert_allclose(elements(self.result(file, A, B, A)), expected)

    def test_a_maximum_sees_the_zeros_and_the_old_output(self) -> None:
        file = self.generic("i,j; i", [CSR, VECTOR], "%v = arith.maximumf %o, %a : f64")
        expected = np.maximum(Y - 3, (-A).max(axis=1, keepdims=True))
        self.same(self.result(file, -A, Y - 3), expected)

    def test_a_reduction_may_be_over_several_loops(self) -> None:
        body = "%s = arith.addf %a, %b : f64 %v = arith.minimumf %o, %s : f64"
        file = self.generic("i,j; j,k; i", [MATRIX, MATRIX, VECTOR], body)
        expected = (A[:, :, None] + B.T + 1).min(axis=(1, 2))[:, None]
        self.same(self.result(file, A + 1, B.T, Y + 99), expected)

    def test_a_value_may_have_several_readers(self) -> None:
        least = np.where(A != 0, A, np.inf).min(axis=1, keepdims=True)
        expected = np.where(A != 0, (A - least) / (A.sum(axis=1, keepdims=True) + least), 0)
        found = self.result(FIXTURES / "row_normalise.mlir", A)
        self.assertEqual(found.nnz, np.count_nonzero(A))
        np.testing.assert_allclose(found.toarray(), expected)

    def test_a_selection_may_read_coordinates_and_other_tensors(self) -> None:
        select = (
            "%v = sparse_tensor.select %a : f64 {{ ^bb0(%x: f64): {} sparse_tensor.yield %t : i1 }}"
        )
        indices = "%i = linalg.index 0 : index %j = linalg.index 1 : index "
        for condition, expected in [
            ("%t = arith.cmpi ult, %i, %j : index", np.triu(A, 1)),
            ("%t = arith.cmpf ogt, %x, %b : f64", A * (A > Y)),
        ]:
            file = self.generic(
                "i,j; i; i,j", [CSR, VECTOR, CSR], indices + select.format(condition)
            )
            found = self.result(file, A, Y, B)
            self.same(found, expected)
            self.assertEqual(found.nnz, np.count_nonzero(expected))

    def test_operands_are_transposed_repeated_and_read_on_their_diagonal(self) -> None:
        body = "%v = arith.subf %a, %b : f64"
        file = self.generic("j,i; i; i,j", [CSR, VECTOR, MATRIX], body)
        self.same(self.result(file, A, X, A.T), A.T - X)
        file = self.generic("i,i; i; i,j", [MATRIX, VECTOR, MATRIX], body)
        self.same(self.result(file, A @ B.T, Y, A), np.diag(A @ B.T)[:, None] - Y + 0 * A)

    def test_a_value_may_be_its_coordinate(self) -> None:
        body = "%i = linalg.index 0 : index %v = arith.index_cast %i : index to i32"
        self.same(self.result(self.generic("i", ["tensor<?xi32>"], body), Y), np.c_[0:6])


class Gathers(LinalgTest):
    GATHER = "%p = arith.index_cast %a : i32 to index %v = tensor.extract %2[%p] : tensor<?xf64>"

    def test_an_offset_reads_a_range(self) -> None:
        file = FIXTURES / "difference.mlir"
        self.same(self.result(file, X), np.diff(X, axis=0))
        self.assertTrue(self.schedules(file))

    def test_an_offset_may_be_inside_a_product_or_fixed(self) -> None:
        body = "%p = arith.mulf %a, %b : f64 %v = arith.addf %o, %p : f64"
        W = sample(10, 3) + 1
        file = self.generic("i,j; j + 2, 1; i", [CSR, MATRIX, VECTOR], body)
        self.same(self.result(file, A, W, Y), Y + A @ W[2:, 1:2])
        self.assertIn("spmv", self.schedules(file))
        self.refuses_at(OPERATION, "from 2 up to 10, but the operand has 9 rows", file, A, W[:9], Y)

    def test_a_gather_reads_by_a_vector_whose_coordinates_are_checked(self) -> None:
        file = self.generic("i; i", ["tensor<?xi32>", VECTOR], self.GATHER, (VECTOR,))
        places = np.array([[7], [0], [3], [3], [1], [5]])
        self.same(self.result(file, places, Y, X), X[places[:, 0]])
        for wrong in (places + 1, places - 1):
            self.refuses_at(OPERATION, "but the extent is 8", file, wrong, Y, X)


class Refusals(LinalgTest):
    def test_a_file_that_is_no_single_function(self) -> None:
        text = MATVEC.read_text()
        for changed, line, cause in [
            ("", 1, "defines 0"),
            (text.replace("outs(%y0", "outs(%z"), 5, "undeclared"),
            (text + "func.func @g() { return }", 8, "defines 2"),
            ("\nfunc.func @g() { return }", 2, "return one tensor"),
        ]:
            with self.subTest(cause):
                self.refuses_at(line, cause, self.text("k.mlir", changed))
        (self.folder / "k.mlir").write_text(text, encoding="utf-16")
        self.refuses_at(1, "save it as UTF-8", "k.mlir")
        self.refuses(1, "absent.mlir", "explain", "absent.mlir")

    def test_what_no_kernel_can_do(self) -> None:
        add = "%v = arith.addf %a, %o : f64"
        for maps, types, body, line, cause in [
            ("i; i", [VECTOR, VECTOR], "%v = math.erf %a : f64", 1, "math.erf cannot be run"),
            ("i,j; i", [CSR, VECTOR], "%v = arith.divf %o, %a : f64", 1, "cannot combine"),
            ("i,j; i", [CSR, VECTOR], "%v = arith.addf %a, %a : f64", 0, "must end by combining"),
            ("i + 1, j; i,j", [CSR, MATRIX], add, 0, "only loops may index a sparse tensor"),
            ("i floordiv 2; i", [VECTOR, VECTOR], add, 0, "a division"),
        ]:
            with self.subTest(cause):
                self.refuses_at(OPERATION + line, cause, self.generic(maps, types, body))
        file = self.generic("i + j; i,j", [VECTOR, MATRIX], add)
        self.refuses_at(OPERATION, "several loops", file, X, A)
        slicing = f"%r = tensor.extract_slice %0[1] [2] [1] : {VECTOR} to tensor<2xf64>"
        file = self.function([VECTOR], slicing, "tensor<2xf64>")
        self.refuses_at(OPERATION, "tensor.extract_slice cannot be run", file, X)
        for kind in ["memref<?xf64>", "tensor<?xi7>"]:
            file = self.function([kind, VECTOR], f"%r = tensor.cast %1 : {VECTOR} to {VECTOR}")
            self.refuses_at(SIGNATURE, "no tensor of the library has the type", file, X, X)

    def test_an_output_whose_extent_is_unknown_or_negative(self) -> None:
        text = (FIXTURES / "difference.mlir").read_text()
        file = self.text("k.mlir", text.replace("arith.subi", "arith.muli"))
        self.refuses_at(8, "is not known", file, X)
        file = self.text("k.mlir", text.replace("constant 1", "constant 9"))
        self.refuses_at(8, "would be 8-9", file, X)

    def test_operands_that_do_not_suit_the_function(self) -> None:
        self.refuses_at(3, "has 3 arguments, but the call has 2", MATVEC, A, X)
        self.refuses_at(3, "its rank is 1, but the file's shape is 6 x 8", MATVEC, A, A, Y)
        self.refuses_at(4, "argument 1 is 8 and dimension 0 of argument 2 is 6", MATVEC, A, Y, Y)
        self.refuses_at(4, "one loop indexes both", MATVEC, A, X, X)
        file = self.named("matvec", "tensor<4x?xf64, #BSR>", VECTOR, VECTOR)
        self.refuses_at(SIGNATURE, "has the shape 6 x 8, but its type says 4 x ?", file, A, X, Y)
        self.refuses_at(SIGNATURE, "blocks of 2 do not divide", file, A[:4, :7], X, Y)
        file = self.named("dot", "tensor<?xi8>", "tensor<?xi8>", "tensor<i8>")
        for number in ["300", "2.5"]:
            self.refuses_at(SIGNATURE, f"i8 cannot hold {number}", file, X, X, number)
        self.refuses(1, "in0.mtx", "eval", file, *self.words(X + 0.5, X, "1"))

    def test_options_that_the_types_decide(self) -> None:
        self.refuses(2, "does not go with a .mlir file", "eval", MATVEC, "--type", "f32")
        self.refuses(2, "does not go with a .mlir file", "explain", MATVEC, "--formats", "csr")


if __name__ == "__main__":
    unittest.main()
