#include "engine/evaluate.hpp"

#include <cstring>
#include <stdexcept>
#include <string>

#include "engine/sweep.hpp"

namespace plgp {
namespace {

// Returns the mean number of instructions.
double check_outputs(Programs programs, uint32_t outputs) {
  double instructions = 0;
  for (const Program* program : programs) {
    if (program->outputs() != outputs) {
      throw std::invalid_argument("a program has " + std::to_string(program->outputs()) +
                                  " outputs, but the problem needs " + std::to_string(outputs));
    }
    instructions += static_cast<double>(program->instructions());
  }
  return instructions / static_cast<double>(programs.size());
}

}  // namespace

void score(Programs programs, const Dataset& data, Workers& workers, double* fitness) {
  if (programs.empty()) return;
  std::fill_n(fitness, programs.size(), 0.0);
  sweep(
      workers, sweep_over(data, programs.size(), check_outputs(programs, data.outputs())),
      [](size_t item, Machine&) { return item; },
      [&](size_t item, Block block, Machine& machine) {
        programs[item]->add_loss(fitness[item], data, block, machine);
      });
  for (size_t i = 0; i < programs.size(); ++i) fitness[i] = data.mean(fitness[i]);
}

void predict(Programs programs, const Matrix& features, Workers& workers, float* outputs) {
  if (programs.empty()) return;
  const size_t width = programs[0]->outputs();
  const double instructions = check_outputs(programs, programs[0]->outputs());
  const size_t block_size = std::min<size_t>(block_rows(features.columns, width), 1024);
  const double work =
      static_cast<double>(features.rows) * (instructions * static_cast<double>(programs.size()) +
                                            16 * static_cast<double>(features.columns));
  std::vector<Machine> machines(workers.threads());
  std::vector<Columns> columns(workers.threads());
  workers.for_each(ceil_div(features.rows, block_size), work, [&](size_t item, size_t worker) {
    const size_t first = item * block_size, rows = std::min(block_size, features.rows - first);
    columns[worker].load(features, {first, rows}, "X");
    for (size_t i = 0; i < programs.size(); ++i) {
      const Outputs result = programs[i]->run(columns[worker].inputs({0, rows}), machines[worker]);
      kernel<Losses>().settle(result, rows);
      float* to = outputs + (i * features.rows + first) * width;
      if (width == 1) {
        std::copy_n(result.values, rows, to);
        continue;
      }
      for (size_t row = 0; row < rows; ++row) {
        for (size_t k = 0; k < width; ++k) *to++ = result.values[k * result.stride + row];
      }
    }
  });
}

void predict_written(const Program& program, const Matrix& features, Workers& workers,
                     double* outputs) {
  if (!program.is_written()) throw std::invalid_argument("the program is not computed as written");
  constexpr size_t kBlockRows = 512;
  const size_t width = program.outputs();
  const double work = 16 * static_cast<double>(features.rows * (program.instructions() + 1));
  std::vector<Machine> machines(workers.threads());
  workers.for_each(ceil_div(features.rows, kBlockRows), work, [&](size_t item, size_t worker) {
    const size_t first = item * kBlockRows, rows = std::min(kBlockRows, features.rows - first);
    const Outputs result = program.run_written(features, {first, rows}, machines[worker]);
    double* to = outputs + first * width;
    for (size_t row = 0; row < rows; ++row) {
      for (size_t k = 0; k < width; ++k) {
        std::memcpy(to++, result.values + k * result.stride + 2 * row, sizeof(double));
      }
    }
  });
}

}  // namespace plgp
