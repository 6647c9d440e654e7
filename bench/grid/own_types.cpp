// SparDial's side of the grid for CSR with other types of elements and indices.
#include "grid/own_side.hpp"
#include "grid/sides.hpp"

namespace bench::grid {

const MakeSide own_f32 = make_side<OwnSide<sd::CsrMatrix<float>>>;
const MakeSide own_c128 = make_side<OwnSide<sd::CsrMatrix<std::complex<double>>>>;
const MakeSide own_i32 = make_side<OwnSide<sd::CsrMatrix<std::int32_t>>>;
const MakeSide own_bool = make_side<OwnSide<sd::CsrMatrix<bool>>>;
const MakeSide own_wide_indices = make_side<OwnSide<sd::CsrMatrix<double, std::int64_t>>>;

} // namespace bench::grid
