#include "selection/lexicase.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/buffer.hpp"

namespace plgp {
namespace {

// A random draw of a row costs about as much as looking over this many in order.
constexpr size_t kRowsPerDraw = 16;
constexpr size_t kRowsPerTask = 64;

// Programs with the same error on every row. They stay or go together.
struct Behaviour {
  const float* errors;
  std::vector<int64_t> programs;
};
using Pool = std::vector<const Behaviour*>;

// Rows to draw from, with the running total of their weights.
struct Deck {
  std::vector<size_t> rows;
  std::vector<double> totals;

  size_t draw(Random& random) const {
    const double point = random.uniform() * totals.back();
    return rows[std::upper_bound(totals.begin(), totals.end() - 1, point) - totals.begin()];
  }
};

std::vector<Behaviour> behaviours_of(std::span<const float> errors, size_t rows) {
  std::vector<Behaviour> found;
  std::unordered_map<std::string_view, size_t> places;
  for (size_t program = 0; program < errors.size() / rows; ++program) {
    const float* own = &errors[program * rows];
    const std::string_view bytes(reinterpret_cast<const char*>(own), rows * sizeof(float));
    const auto [place, is_new] = places.try_emplace(bytes, found.size());
    if (is_new) found.push_back({own, {}});
    found[place->second].programs.push_back(static_cast<int64_t>(program));
  }
  return found;
}

double median(std::vector<double>& values) {
  const auto middle = values.begin() + values.size() / 2;
  std::nth_element(values.begin(), middle, values.end());
  return values.size() % 2 ? *middle : (*middle + *std::max_element(values.begin(), middle)) / 2;
}

std::vector<double> median_deviations(std::span<const float> errors, size_t rows,
                                      Workers& workers) {
  constexpr float kLargest = std::numeric_limits<float>::max();
  std::vector<double> deviations(rows);
  const double work = 100.0 * static_cast<double>(errors.size());
  workers.for_each(ceil_div(rows, kRowsPerTask), work, [&](size_t task, size_t) {
    std::vector<double> values(errors.size() / rows);
    for (size_t row = task * kRowsPerTask; row < std::min(rows, (task + 1) * kRowsPerTask); ++row) {
      for (size_t i = 0; i < values.size(); ++i) {
        values[i] = std::clamp(errors[i * rows + row], -kLargest, kLargest);
      }
      const double centre = median(values);
      for (double& value : values) value = std::abs(value - centre);
      deviations[row] = median(values);
    }
  });
  return deviations;
}

// A row that keeps a whole pool keeps any part of it too, as does a row that has had its turn. So
// rows may be drawn with replacement, and once most draws are idle, from only those that are not.
class Lexicase {
 public:
  Lexicase(std::span<const float> errors, std::span<const double> weights,
           std::vector<double> tolerances)
      : weights_(weights),
        tolerances_(std::move(tolerances)),
        behaviours_(behaviours_of(errors, weights.size())) {
    for (const Behaviour& behaviour : behaviours_) everyone_.push_back(&behaviour);
    std::vector<size_t> rows;
    for (size_t row = 0; row < weights.size(); ++row) {
      if (weights[row] > 0) rows.push_back(row);
    }
    first_deck_ = deciding(rows, everyone_);
  }

  int64_t choose(Random& random) const {
    Pool pool = everyone_;
    Deck narrowed;
    const Deck* deck = &first_deck_;
    for (size_t idle = 0; pool.size() > 1 && !deck->rows.empty();) {
      if (!filter(pool, deck->draw(random)) && ++idle * kRowsPerDraw > deck->rows.size()) {
        deck = &(narrowed = deciding(deck->rows, pool));
        idle = 0;
      }
    }
    std::vector<int64_t> survivors;
    for (const Behaviour* behaviour : pool) {
      survivors.insert(survivors.end(), behaviour->programs.begin(), behaviour->programs.end());
    }
    return survivors[random.below(survivors.size())];
  }

 private:
  // Drops those that do too badly on the row, and tells whether there were any.
  bool filter(Pool& pool, size_t row) const {
    float best = pool[0]->errors[row];
    for (const Behaviour* behaviour : pool) best = std::min(best, behaviour->errors[row]);
    const double limit = best + tolerances_[row];
    size_t kept = 0;
    for (const Behaviour* behaviour : pool) {  // with no branch, which could not be predicted
      pool[kept] = behaviour;
      kept += behaviour->errors[row] <= limit;
    }
    const bool dropped = kept < pool.size();
    pool.resize(kept);
    return dropped;
  }

  // Those of the rows that would drop part of the pool.
  Deck deciding(const std::vector<size_t>& rows, const Pool& pool) const {
    Deck deck;
    double total = 0;
    for (size_t row : rows) {
      float best = pool[0]->errors[row], worst = best;
      for (const Behaviour* behaviour : pool) {
        best = std::min(best, behaviour->errors[row]);
        worst = std::max(worst, behaviour->errors[row]);
        if (worst > best + tolerances_[row]) {
          deck.rows.push_back(row);
          deck.totals.push_back(total += weights_[row]);
          break;
        }
      }
    }
    return deck;
  }

  std::span<const double> weights_;
  std::vector<double> tolerances_;
  std::vector<Behaviour> behaviours_;
  Pool everyone_;
  Deck first_deck_;
};

}  // namespace

void lexicase(std::span<const float> errors, std::span<const double> weights, bool tolerant,
              const Key& key, Workers& workers, std::span<int64_t> chosen) {
  const size_t rows = weights.size();
  if (errors.empty() || rows == 0 || errors.size() % rows != 0) {
    throw std::invalid_argument("lexicase needs programs, rows, and a weight for each row");
  }
  if (std::any_of(errors.begin(), errors.end(), [](float error) { return std::isnan(error); })) {
    throw std::invalid_argument("an error is NaN");
  }
  const Lexicase scheme(
      errors, weights,
      tolerant ? median_deviations(errors, rows, workers) : std::vector<double>(rows));
  const double work = 100.0 * static_cast<double>(chosen.size() * (errors.size() / rows + rows));
  workers.for_each(chosen.size(), work, [&](size_t item, size_t) {
    Random random(key, item);
    chosen[item] = scheme.choose(random);
  });
}

}  // namespace plgp
