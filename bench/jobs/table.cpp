#include "jobs/table.hpp"

#include "support/generators.hpp"
#include "support/machine.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <stdexcept>

namespace bench {
namespace {

std::vector<Input> files_and(std::initializer_list<std::string> names, const Input& generated) {
  std::vector<Input> inputs;
  for (const std::string& name : names) {
    const auto file = std::filesystem::path(SPARDIAL_DATA_DIR) / "matrices" / (name + ".mtx.gz");
    if (std::filesystem::exists(file)) {
      inputs.push_back(file_input(file));
    } else {
      std::printf("skipped: %s is absent\n", file.c_str());
    }
  }
  inputs.push_back(generated);
  return inputs;
}

} // namespace

JobOptions::JobOptions(std::span<char*> arguments) : words(arguments.begin(), arguments.end()) {
  check_only = std::erase(words, "--check_only") > 0;
  if (std::ranges::any_of(words, [](const std::string& word) { return word.starts_with('-'); })) {
    throw std::runtime_error("the arguments are --check_only, and parts of the cases' names");
  }
}

bool JobOptions::wants(const std::string& name) const {
  return words.empty() || std::ranges::any_of(words, [&](const std::string& word) {
           return name.find(word) != std::string::npos;
         });
}

std::vector<Input> JobOptions::linear_systems() const {
  return check_only
             ? files_and({}, {"poisson-tiny", [] { return stencil_7(12); }})
             : files_and({"bcsstk16", "bcsstk17"}, {"poisson", [] { return stencil_7(100); }});
}

std::vector<Input> JobOptions::graphs() const {
  return check_only ? files_and({}, {"rmat-tiny", [] { return rmat(10); }})
                    : files_and({"wiki-vote", "email-enron", "astro-ph", "pubmed"},
                                {"rmat", [] { return rmat(18); }});
}

std::vector<Input> JobOptions::meshes() const {
  return check_only ? files_and({}, {"roads-tiny", [] { return roads(30); }})
                    : files_and({"wing", "bcsstk17"}, {"roads", [] { return roads(700); }});
}

JobTable::JobTable(const JobOptions& options) : options_(options) {
  std::printf("%s. A ratio is the peer's time over SparDial's.\n", cpu_name().c_str());
}

void JobTable::run(const std::string& job, const std::string& input,
                   const std::vector<Contender>& contenders, const JobAnswers& answers) {
  ++cases_;
  if (options_.check_only) {
    for (const Contender& contender : contenders) {
      contender.run(1);
    }
    return;
  }
  const std::vector<Timing> timings =
      time_interleaved(contenders, {.seconds = 1, .bystanders = {"eigen_operator"}});
  std::printf("%s/%s\n", job.c_str(), input.c_str());
  for (const Timing& timing : timings) {
    std::printf("  %-15s %9.2f ms %6.2fx %6ld iterations  %s\n", timing.name.c_str(),
                timing.seconds * 1e3, timing.ratio,
                static_cast<long>(answers.at({timing.name, timing.method}).iterations),
                timing.method.c_str());
    if (&timing != &timings.front()) {
      ratios_[{job, timing.name}].push_back(timing.ratio);
    }
  }
  std::fflush(stdout);
}

void JobTable::finish(const std::map<std::string, double>& targets) const {
  if (cases_ == 0) {
    throw std::runtime_error("no case has such a name");
  }
  for (const auto& [key, ratios] : ratios_) {
    double logarithm = 0;
    for (const double ratio : ratios) {
      logarithm += std::log(ratio) / static_cast<double>(ratios.size());
    }
    const double mean = std::exp(logarithm);
    const double worst = std::ranges::min(ratios);
    std::printf("%-12s %-15s mean %.2fx, worst %.2fx", key.first.c_str(), key.second.c_str(), mean,
                worst);
    if (const auto target = targets.find(key.second); target != targets.end()) {
      std::printf(", target %.2fx: %s", target->second,
                  mean >= target->second && worst >= 0.8 ? "met" : "MISSED");
    }
    std::printf("\n");
  }
}

} // namespace bench
