// Eigen's side of the grid for CSR with other types of elements.
#include "grid/eigen_side.hpp"
#include "grid/sides.hpp"

namespace bench::grid {

const MakeSide eigen_f32 = make_side<EigenSide<float>>;
const MakeSide eigen_c128 = make_side<EigenSide<std::complex<double>>>;
const MakeSide eigen_i32 = make_side<EigenSide<std::int32_t>>;
const MakeSide eigen_bool = make_side<EigenSide<bool>>;

} // namespace bench::grid
