// The double catches what it claims to. The other tests mean little unless it does.
#include "backend/cuda/gpu.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>

namespace {

using nvidia::Array;
using test::Gpu;

/// Checks that the last call failed, and for this reason alone.
void check_refused(int status, const std::string& reason) {
  const std::vector<std::string> violations = std::exchange(test::ledger()->violations, {});
  CAPTURE(reason, violations);
  CHECK(status != 0);
  CHECK((violations.size() == 1 && violations[0].find(reason) != std::string::npos));
}

/// Runs one warp. `body` has its lane in %r0 and its element's address in %rd0.
CUresult run_ptx(const std::string& body, const Array<int>& result) {
  const std::string text = R"(.version 8.0 .target sm_80 .address_size 64
    .visible .entry run(.param .u64 result) {
      .reg .b32 %r<4>; .reg .b64 %rd<1>; .reg .pred %p<1>;
      mov.u32 %r0, %tid.x; ld.param.u64 %rd0, [result]; mad.wide.u32 %rd0, %r0, 4, %rd0;)" +
                           body + "st.global.b32 [%rd0], %r1; ret; }";
  CUmodule module = nullptr;
  CUresult status = NVIDIA(cuModuleLoadDataEx)(&module, text.c_str(), 0, nullptr, nullptr);
  if (status == CUDA_SUCCESS) {
    CUfunction function = nullptr;
    int* pointer = result.data();
    void* parameter = static_cast<void*>(&pointer);
    NVIDIA_CHECKED(cuModuleGetFunction, &function, module, "run");
    status = NVIDIA(cuLaunchKernel)(function, 1, 1, 1, 32, 1, 1, 0, nullptr, &parameter, nullptr);
    NVIDIA_CHECKED(cuCtxSynchronize);
    NVIDIA_CHECKED(cuModuleUnload, module);
  }
  return status;
}

/// y = A * x for A = [1 2; 0 3], by hand.
struct SmallProduct {
  Array<int> offsets{0, 2, 3};
  Array<int> indices{0, 1, 1};
  Array<float> values{1, 2, 3};
  Array<float> x{10, 1};
  Array<float> y = Array<float>(2);
  Array<char> workspace = Array<char>(4096);
  nvidia::Owned<cusparseHandle_t> handle =
      nvidia::make(NVIDIA(cusparseCreate), NVIDIA(cusparseDestroy));
  nvidia::Owned<cusparseSpMatDescr_t> A =
      nvidia::make(NVIDIA(cusparseCreateCsr), NVIDIA(cusparseDestroySpMat), 2, 2, 3, offsets.data(),
                   indices.data(), values.data(), CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                   CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F);
  cudaDataType type = CUDA_R_32F;
  cusparseSpMVAlg_t algorithm = CUSPARSE_SPMV_CSR_ALG2;
  float one = 1;
  float zero = 0;

  cusparseStatus_t call(decltype(&cusparseSpMV) stage, void* buffer) const {
    const auto vector = [](const Array<float>& array) {
      return nvidia::make(NVIDIA(cusparseCreateDnVec), NVIDIA(cusparseDestroyDnVec), 2,
                          array.data(), CUDA_R_32F);
    };
    return stage(handle.get(), CUSPARSE_OPERATION_NON_TRANSPOSE, &one, A.get(), vector(x).get(),
                 &zero, vector(y).get(), type, algorithm, buffer);
  }
  [[nodiscard]] cusparseStatus_t run() const {
    return call(NVIDIA(cusparseSpMV), workspace.data());
  }
};

} // namespace

TEST_CASE_METHOD(Gpu, "The double's memory is poisoned, and faults on the host", "[double]") {
  if (!test::has_double()) {
    return;
  }
  const Array<double> fresh(1);
  CHECK(std::isnan(fresh.read()[0]));

  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, [](int) { _exit(SIGSEGV); });
    _exit(*static_cast<volatile double*>(fresh.data()) == 0 ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  CHECK(WEXITSTATUS(status) == SIGSEGV);
}

TEST_CASE_METHOD(Gpu, "Lanes that loop apart meet again at a shuffle", "[double]") {
  const Array<int> result(32);
  // Each lane sums the numbers up to its own, in a loop that stands after the shuffle.
  REQUIRE(run_ptx(R"(mov.b32 %r1, 0; mov.b32 %r2, %r0; setp.ne.s32 %p0, %r2, 0; @%p0 bra LOOP;
      MEET: shfl.sync.bfly.b32 %r1, %r1, 1, 31, -1; bra END;
      LOOP: add.s32 %r1, %r1, %r2; add.s32 %r2, %r2, -1; setp.gt.s32 %p0, %r2, 0; @%p0 bra LOOP;
      bra MEET; END: )",
                  result) == CUDA_SUCCESS);
  const std::vector<int> sums = result.read();
  for (int lane = 0; lane < 32; ++lane) {
    CHECK(sums[lane ^ 1] == lane * (lane + 1) / 2);
  }
}

// On a GPU this checks the expectations themselves.
TEST_CASE_METHOD(Gpu, "PTX's arithmetic has its documented signs and roundings", "[double]") {
  const auto [body, expected] = GENERATE(table<const char*, unsigned>({
      {"shr.s32 %r1, -8, 1;", 0xFFFFFFFC},
      {"shr.u32 %r1, -8, 1;", 0x7FFFFFFC},
      {"shl.b32 %r1, 1, 40;", 0},
      {"mul.hi.s32 %r1, -2, 3;", 0xFFFFFFFF},
      {"mul.hi.u32 %r1, -2, 3;", 2},
      {"rem.s32 %r1, -7, 2;", 0xFFFFFFFF},
      {"min.u32 %r1, -1, 2;", 2},
      {"bfe.s32 %r1, 0xF0, 4, 4;", 0xFFFFFFFF},
      {"prmt.b32 %r1, 0x33221180, 0x44, 0x8421;", 0xFF442211},
      {"setp.lt.s32 %p0, -1, 0; selp.b32 %r1, 1, 2, %p0;", 1},
      {"setp.ltu.f32 %p0, 0f7FC00000, 0f00000000; selp.b32 %r1, 1, 2, %p0;", 1},
      {"max.f32 %r1, 0f7FC00000, 0f3F800000;", 0x3F800000},
      {"max.NaN.f32 %r2, 0f7FC00000, 0f3F800000; setp.nan.f32 %p0, %r2, %r2;"
       "selp.b32 %r1, 1, 2, %p0;",
       1},
      {"fma.rp.f32 %r1, 0f3F800000, 0f3F800000, 0f30000000;", 0x3F800001},
      {"cvt.rni.s32.f32 %r1, 0f40200000;", 2},
      {"cvt.rzi.s32.f32 %r1, 0f7F800000;", 0x7FFFFFFF},
      {"{ .reg .b16 h; cvt.rn.f16.f32 h, 0f3EAAAAAB; mov.b32 %r1, {h, h}; }", 0x35553555},
      {"{ .reg .b16 h; mov.b16 h, 0x8001; cvt.f32.f16 %r1, h; }", 0xB3800000},
  }));
  CAPTURE(body);
  const Array<int> result(32);
  REQUIRE(run_ptx(body, result) == CUDA_SUCCESS);
  CHECK(static_cast<unsigned>(result.read()[0]) == expected);
}

TEST_CASE_METHOD(Gpu, "The double reports a kernel's faults", "[double]") {
  if (!test::has_double()) {
    return;
  }
  test::ledger()->prints_violations = false;
  const Array<int> result(32);
  check_refused(run_ptx("ld.global.b32 %r1, [%rd0+4];", result), "outside all device memory");
  check_refused(run_ptx("ld.global.b32 %r1, [%rd0+2];", result), "misaligned");
  check_refused(run_ptx("sad.u32 %r1, 1, 2, 3;", result), "lacks sad.u32");
  check_refused(run_ptx("add.sat.s32 %r1, 1, 2;", result), "lacks add.sat.s32");
  check_refused(
      run_ptx("setp.eq.s32 %p0, %r0, 5; @%p0 ret; shfl.sync.bfly.b32 %r1, %r0, 1, 31, -1;", result),
      "a lane that takes no part");
  check_refused(run_ptx(R"(setp.eq.s32 %p0, %r0, 5; @%p0 bra OTHER;
      shfl.sync.bfly.b32 %r1, %r0, 1, 31, -1; OTHER: shfl.sync.up.b32 %r1, %r0, 1, 0, -1;)",
                        result),
                "never all reach");
}

TEST_CASE_METHOD(Gpu, "The double enforces cuSPARSE's rules", "[double]") {
  if (!test::has_double()) {
    return;
  }
  test::ledger()->prints_violations = false;
  SmallProduct product;
  REQUIRE(product.call(NVIDIA(cusparseSpMV_preprocess), product.workspace.data()) == 0);
  REQUIRE(product.run() == 0);
  CHECK(product.y.read() == std::vector<float>{12, 3});

  SECTION("types") {
    product.type = CUDA_R_64F;
    check_refused(product.run(), "combination of types");
  }
  SECTION("algorithms") {
    product.algorithm = CUSPARSE_SPMV_COO_ALG1;
    check_refused(product.run(), "not an algorithm for CSR");
    product.algorithm = CUSPARSE_SPMV_CSR_ALG1;
    check_refused(product.run(), "the settings have changed");
  }
  SECTION("the preprocessed pattern") {
    product.indices.write(std::vector{0, 1, 0});
    check_refused(product.run(), "the pattern has changed");
  }
  SECTION("the workspace") {
    check_refused(product.call(NVIDIA(cusparseSpMV), Array<char>(4).data()), "the workspace needs");
    product.workspace.write(std::vector<char>(16));
    check_refused(product.run(), "the workspace has changed");
  }
  SECTION("the host's memory") {
    std::array<float, 3> on_host{};
    NVIDIA_CHECKED(cusparseSpMatSetValues, product.A.get(), on_host.data());
    check_refused(product.run(), "outside all device memory");
  }
  SECTION("two streams") {
    REQUIRE(product.run() == 0);
    const auto stream = nvidia::new_stream();
    NVIDIA_CHECKED(cusparseSetStream, product.handle.get(), stream.get());
    check_refused(product.run(), "on another stream");
  }
  SECTION("the order of SpGEMM's stages") {
    const auto state =
        nvidia::make(NVIDIA(cusparseSpGEMM_createDescr), NVIDIA(cusparseSpGEMM_destroyDescr));
    constexpr auto plain = CUSPARSE_OPERATION_NON_TRANSPOSE;
    auto* const A = product.A.get();
    check_refused(NVIDIA(cusparseSpGEMM_copy)(product.handle.get(), plain, plain, &product.one, A,
                                              A, &product.zero, A, CUDA_R_32F,
                                              CUSPARSE_SPGEMM_DEFAULT, state.get()),
                  "an earlier stage");
  }
  SECTION("a planned failure") {
    test::ledger()->failing_function = "cusparseSpMV";
    test::ledger()->calls_until_failure = 2;
    CHECK(product.run() == 0);
    CHECK(product.run() == CUSPARSE_STATUS_INTERNAL_ERROR);
    CHECK(product.run() == 0);
  }
}
