#include "formulas/library.hpp"

#include <algorithm>

namespace plgp::formulas {
namespace {

constexpr double kNegligible = 1e-8;  // against 1; products of smaller floats would be subnormal
constexpr double kEntryWork = 250, kEntryRowWork = 2.5, kScreenWork = 0.011, kRankWork = 2;

float narrowed(double value) {
  return std::abs(value) < kNegligible ? 0 : static_cast<float>(value);
}

double largest_size(const double* values, size_t count) {
  double largest = 0, check = 0;
  for (size_t i = 0; i < count; ++i)
    largest = std::max(largest, std::abs(values[i])), check += values[i];
  return std::isfinite(check) ? largest : 0;
}

}  // namespace

Tangent::Tangent(Fitter& fitter)
    : fitter_(fitter), residuals_(fitter.residuals(), fitter.residuals() + fitter.rows()) {
  basis_.reserve((fitter.parameters().size() + 12) * fitter.rows());
  for (size_t i = 0; i < fitter.parameters().size(); ++i) add(fitter.jacobian(i));
}

void Tangent::add(const double* column) {
  const TapeKernel& kernel = fitter_.kernel;
  const size_t rows = fitter_.rows(), start = basis_.size();
  basis_.insert(basis_.end(), column, column + rows);
  double* added = basis_.data() + start;
  double before, after, product;
  kernel.dot(added, added, 1, rows, &before);
  for (size_t other = 0; other < start; other += rows) {
    kernel.dot(added, &basis_[other], 1, rows, &product);
    kernel.add_scaled(added, added, -product, &basis_[other], rows);
  }
  kernel.dot(added, added, 1, rows, &after);
  fitter_.work += 0.3 * static_cast<double>(start + 3 * rows);
  if (!(after > 1e-16 * before && after < kInfinity)) return basis_.resize(start);
  const double scale = 1 / std::sqrt(after);
  for (size_t i = 0; i < rows; ++i) added[i] *= scale;
  kernel.dot(added, residuals_.data(), 1, rows, &product);
  kernel.add_scaled(residuals_.data(), residuals_.data(), -product, added, rows);
}

void Library::add(const Term& term, const double* values, float handicap) {
  const size_t rows = fitter_.rows();
  fitter_.work += kEntryWork + kEntryRowWork * static_cast<double>(rows);
  const auto [low, high] = std::ranges::minmax(std::span(values, rows));
  if (is_logarithmic_) {
    scratch_.resize(rows);
    fitter_.kernel.apply(Action::log_size, values, scratch_.data(), rows);
    values = scratch_.data();
  }
  const double scale = largest_size(values, rows);
  if (!(scale > 1e-200 && scale < (is_logarithmic_ ? 300 : 1e200))) return;
  if (!term.factors.empty() && high - low <= 1e-6 * std::abs(high)) return;
  const size_t lane = entries_.size() % Blocks::kSize;
  if (lane == 0) blocks_.resize(blocks_.size() + Blocks::kSize * rows);
  float* to = &blocks_[blocks_.size() - Blocks::kSize * rows + lane];
  const double inverse = 1 / scale;
  for (size_t i = 0; i < rows; ++i) to[i * Blocks::kSize] = narrowed(values[i] * inverse);
  entries_.push_back({term, features_of(term), low, high, scale, handicap});
}

std::vector<Library::Pick> Library::best(const Tangent& tangent, const double* direction,
                                         FeatureSet features, size_t count) const {
  constexpr size_t kAtOnce = TapeKernel::kProbesAtOnce;
  const size_t rows = fitter_.rows(), known = tangent.basis_.size() / rows;
  const size_t others = (known + kAtOnce - 1) / kAtOnce * kAtOnce;
  const double scale = largest_size(direction, rows);
  double loss;
  fitter_.kernel.dot(tangent.residuals_.data(), tangent.residuals_.data(), 1, rows, &loss);
  if (!(scale > 1e-300 && loss > 0) || entries_.empty()) return {};

  const double length = std::sqrt(loss);
  std::vector<float> squares(rows), probes((1 + others) * rows);
  for (size_t i = 0; i < rows; ++i) {
    const double unit = narrowed(direction[i] / scale);
    squares[i] = static_cast<float>(unit * unit);
    probes[i] = static_cast<float>(unit) * narrowed(tangent.residuals_[i] / length);
    for (size_t k = 0; k < known; ++k) {
      probes[(1 + k) * rows + i] =
          static_cast<float>(unit) * narrowed(tangent.basis_[k * rows + i]);
    }
  }
  const size_t padded = blocks_.size() / rows;
  std::vector<float> along(padded), novelty(padded);
  fitter_.kernel.screen({blocks_.data(), padded, rows}, squares.data(), probes.data(), others,
                        along.data(), novelty.data());
  fitter_.work +=
      static_cast<double>(rows * (others + 3)) * (1 + kScreenWork * static_cast<double>(padded)) +
      kRankWork * static_cast<double>(padded);

  std::vector<std::pair<float, size_t>> leaders;
  for (size_t i = 0; i < entries_.size(); ++i) {
    const float left = std::max(1 - along[i] * along[i] / novelty[i], 1e-4f) * entries_[i].handicap;
    if (leaders.size() == count && !(left < leaders.back().first)) continue;
    if (entries_[i].features & ~features || !std::isfinite(left)) continue;
    if (leaders.size() == count) leaders.pop_back();
    leaders.insert(std::ranges::upper_bound(leaders, std::pair(left, i)), {left, i});
  }
  std::vector<Pick> picks;
  for (const auto& [left, i] : leaders) {
    picks.push_back({&entries_[i], along[i] / novelty[i] * length / (scale * entries_[i].scale)});
  }
  return picks;
}

}  // namespace plgp::formulas
