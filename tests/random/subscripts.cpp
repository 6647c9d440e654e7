#include "subscripts.hpp"

#include <algorithm>
#include <cctype>

namespace random_test {
namespace {

bool is_broadcast(char index) { return std::isdigit(index) != 0; }

std::string with_ellipsis(const std::string& indices) {
  std::string text;
  for (const char index : indices) {
    if (!is_broadcast(index)) {
      text += index;
    } else if (!text.ends_with('.')) {
      text += "...";
    }
  }
  return text;
}

std::string letters_seen_once(const std::vector<std::string>& inputs) {
  std::string all;
  for (const std::string& input : inputs) {
    all += input;
  }
  std::string once;
  for (const char index : all) {
    if (!is_broadcast(index) && std::ranges::count(all, index) == 1) {
      once += index;
    }
  }
  std::ranges::sort(once);
  return once;
}

void deal(Random& random, char index, int copies, std::vector<std::string>& inputs) {
  const std::size_t first = random.below(inputs.size());
  for (std::size_t copy = 0; copy < std::min<std::size_t>(copies, inputs.size()); ++copy) {
    inputs[(first + copy) % inputs.size()] += index;
  }
}

Subscripts arbitrary_subscripts(Random& random, std::size_t operands, std::size_t rank) {
  std::string letters = "ijklmnr";
  random.shuffle(letters);
  const std::string broadcast =
      std::string("01").substr(0, random.percent(12) ? std::min(rank, 1 + random.below(2)) : 0);
  std::string kept = letters.substr(0, rank - broadcast.size());
  if (random.percent(70)) {
    std::ranges::sort(kept);
  }
  const int summed_count = random.weighted<int>({{0, rank == 0 ? 0 : 2}, {1, 5}, {2, 3}, {3, 1}});
  const std::string summed = letters.substr(kept.size(), summed_count);

  std::vector<std::string> inputs(operands);
  for (const char index : kept) {
    deal(random, index, random.percent(25) ? 2 : 1, inputs);
  }
  for (const char index : summed) {
    deal(random, index, random.weighted<int>({{1, 2}, {2, 7}, {3, 1}}), inputs);
  }
  const std::size_t widest = random.below(operands);
  for (std::size_t operand = 0; operand < operands; ++operand) {
    std::string& input = inputs[operand];
    if (!input.empty() && random.percent(7)) {
      input += random.one_of(input);
    }
    random.shuffle(input);
    // As in NumPy, an operand with fewer dimensions under "..." has the last ones.
    const std::size_t skipped = operand == widest ? 0 : random.below(broadcast.size() + 1);
    input.insert(random.percent(70) ? 0 : random.below(input.size() + 1), broadcast, skipped);
  }
  const bool implicit = letters_seen_once(inputs) == kept && random.percent(60);
  return {inputs, broadcast + kept, implicit};
}

} // namespace

Subscripts draw_subscripts(Random& random, std::size_t operands, std::size_t rank) {
  const auto fits = [](const std::string& input) { return !input.empty() && input.size() <= 4; };
  while (true) {
    Subscripts subscripts = arbitrary_subscripts(random, operands, rank);
    if (std::ranges::all_of(subscripts.inputs, fits)) {
      return subscripts;
    }
  }
}

std::string text_of(const Subscripts& subscripts) {
  std::string text;
  for (const std::string& input : subscripts.inputs) {
    text += (text.empty() ? "" : ",") + with_ellipsis(input);
  }
  return subscripts.implicit ? text : text + "->" + with_ellipsis(subscripts.output);
}

} // namespace random_test
