#include "grid/report.hpp"

#include "support/machine.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iomanip>
#include <stdexcept>

namespace bench::grid {
namespace {

// The ratios of one cell over the matrices.
struct Ratios {
  const Result* worst;
  double min_ratio;
  double sum_of_logs = 0;
  int count = 0;

  [[nodiscard]] double mean() const { return std::exp(sum_of_logs / count); }
};

bool is_same_cell(const Result& a, const Result& b) {
  return a.operation == b.operation && a.format == b.format;
}

void record(std::vector<Ratios>& cells, const Result& result, double ratio) {
  auto cell = std::ranges::find_if(
      cells, [&](const Ratios& known) { return is_same_cell(*known.worst, result); });
  if (cell == cells.end()) {
    cell = cells.insert(cell, {&result, ratio});
  } else if (ratio < cell->min_ratio) {
    cell->worst = &result;
    cell->min_ratio = ratio;
  }
  cell->sum_of_logs += std::log(ratio);
  ++cell->count;
}

void print_table(const char* title, std::vector<Ratios> cells) {
  if (cells.empty()) {
    return;
  }
  std::ranges::sort(cells, {}, &Ratios::mean);
  std::printf("\n%s\n%-21s %-16s %7s %7s %-15s %s\n", title, "operation", "format", "mean", "worst",
              "on", "peer");
  double sum_of_logs = 0;
  for (const Ratios& cell : cells) {
    const Result& worst = *cell.worst;
    std::printf("%-21s %-16s %6.2fx %6.2fx %-15s %s", worst.operation.c_str(), worst.format.c_str(),
                cell.mean(), cell.min_ratio, worst.input.c_str(), worst.peer.c_str());
    if (worst.target) {
      std::printf(", target %gx%s", *worst.target, cell.mean() < *worst.target ? " MISSED" : "");
    }
    std::puts("");
    sum_of_logs += std::log(cell.mean());
  }
  std::printf("Geometric mean of %zu cells: %.2fx\n", cells.size(),
              std::exp(sum_of_logs / static_cast<double>(cells.size())));
}

void write_number(std::ostream& out, const char* key, std::optional<double> number) {
  out << ", " << std::quoted(key) << ": ";
  if (number) {
    out << *number;
  } else {
    out << "null";
  }
}

} // namespace

void print_tables(const std::vector<Result>& results) {
  std::vector<Ratios> against_peers;
  std::vector<Ratios> gains;
  for (const Result& result : results) {
    if (result.peer_seconds) {
      record(against_peers, result, *result.peer_seconds / result.seconds);
    }
    if (result.threads > 1) {
      const auto serial = std::ranges::find_if(results, [&](const Result& other) {
        return other.threads == 1 && is_same_cell(other, result) && other.input == result.input;
      });
      record(gains, result, serial->seconds / result.seconds);
    }
  }
  print_table("The peer's time over SparDial's, on one thread", against_peers);
  print_table("SparDial's time on one thread over its time on two", gains);
}

void write_json(const std::vector<Result>& results, const std::string& file) {
  std::ofstream out(file);
  out << "{\"cpu\": " << std::quoted(cpu_name()) << ", \"results\": [";
  for (const Result& result : results) {
    out << (&result == results.data() ? "\n" : ",\n")
        << "{\"operation\": " << std::quoted(result.operation)
        << ", \"format\": " << std::quoted(result.format)
        << ", \"input\": " << std::quoted(result.input)
        << ", \"peer\": " << std::quoted(result.peer);
    write_number(out, "threads", result.threads);
    write_number(out, "seconds", result.seconds);
    write_number(out, "peer_seconds", result.peer_seconds);
    write_number(out, "target", result.target);
    out << '}';
  }
  out << "\n]}\n";
  out.close();
  if (!out) {
    throw std::runtime_error("cannot write " + file);
  }
}

} // namespace bench::grid
