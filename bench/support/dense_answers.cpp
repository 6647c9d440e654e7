#include "support/dense_answers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <sstream>
#include <stdexcept>

namespace bench {

template <class T>
void compare_dense(const DenseAnswer<T>& answer, const std::vector<Contender>& contenders) {
  using Limits = std::numeric_limits<T>;
  const auto answer_of = [&](const Contender& contender) {
    // They share one result, and none may pass on what another left there.
    std::ranges::fill(answer.values(), Limits::quiet_NaN());
    contender.run(1);
    return answer.values();
  };

  const std::span<T> first = answer_of(contenders.front());
  const std::vector<T> ours(first.begin(), first.end());
  for (const Contender& peer : std::span(contenders).subspan(1)) {
    const std::span<T> theirs = answer_of(peer);
    for (std::size_t run = 0, start = 0; start < ours.size(); ++run, start += answer.run_length) {
      const auto [count, absolute_sum] = answer.terms(run);
      // In any order, a sum of n products errs by at most n/2 epsilons of its absolute terms.
      const auto tolerance =
          static_cast<T>((count + 2) * ((Limits::epsilon() * absolute_sum) + Limits::min()));
      // Where the terms may overflow, the order of the sum decides what comes out.
      const bool may_overflow = !(absolute_sum < Limits::max());
      for (std::size_t k = start; k < start + answer.run_length && !may_overflow; ++k) {
        if (!(std::abs(ours[k] - theirs[k]) <= tolerance)) {
          std::ostringstream message;
          message.precision(Limits::max_digits10);
          message << "value " << k << " of the result is " << ours[k] << " by "
                  << contenders.front().name << " but " << theirs[k] << " by " << peer.name
                  << (peer.method.empty() ? "" : ", ") << peer.method;
          throw std::runtime_error(message.str());
        }
      }
    }
  }
}

template void compare_dense(const DenseAnswer<float>&, const std::vector<Contender>&);
template void compare_dense(const DenseAnswer<double>&, const std::vector<Contender>&);

} // namespace bench
