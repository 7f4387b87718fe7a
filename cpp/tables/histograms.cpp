#include "tables/histograms.hpp"

#include <algorithm>

#include "tables/cuts.hpp"

namespace plgp::tables {
namespace {

constexpr size_t kRows = 512;  // at a time, so that their cells stay in the second cache

// The sample's columns as bins.
struct Binned {
  Binned(const Columns& sample, std::span<const SearchedColumn> columns, const PieceSearch& search,
         const Key& key, Workers& workers)
      : stride(sample.stride()), bins(new uint32_t[columns.size() * stride]), cuts(columns.size()) {
    const double work = 16.0 * static_cast<double>(columns.size() * (sample.rows() + 4096));
    workers.for_each(columns.size(), work, [&](size_t j, size_t) {
      const SearchedColumn& column = columns[j];
      const std::span<const float> values(sample.column(column.index), sample.rows());
      uint32_t* to = &bins[j * stride];
      if (column.levels == 0) {
        cuts[j] = cut(values, search.guides, column.low, column.high, search.knots,
                      Random(key, column.index), to);
      } else {
        for (float code : values) *to++ = static_cast<uint32_t>(level_of(code, column.levels));
      }
    });
    for (size_t j = 0; j < columns.size(); ++j) {
      starts.push_back(starts.back() + (columns[j].levels ? columns[j].levels : cuts[j].count));
    }
  }

  size_t stride;
  std::unique_ptr<uint32_t[]> bins;
  std::vector<Cuts> cuts;
  std::vector<size_t> starts{0};  // of each column's histogram, and lastly their end
};

// The histograms of the columns from `from` up to `to`, for up to kParents parents.
std::vector<Cell> histograms_of(const Columns& sample, const Binned& binned, size_t from, size_t to,
                                std::span<const Parent> parents, std::span<const float> curvature,
                                Workers& workers, size_t worker) {
  const Pieces& kernels = kernel<Pieces>();
  std::vector<Cell> histograms(binned.starts[to] - binned.starts[from]), cells(kRows);
  constexpr size_t kStride = column_stride(kRows);
  const Buffer values(kParents * kStride);
  std::fill_n(values.data(), kParents * kStride, 0.0f);
  const float* gradients[kParents];
  for (size_t p = 0; p < kParents; ++p) gradients[p] = parents[p % parents.size()].gradient;
  Machine machine;
  for (size_t first = 0; first < sample.rows(); first += kRows) {
    workers.check(worker);
    const size_t rows = std::min(kRows, sample.rows() - first);
    for (size_t p = 0; p < parents.size(); ++p) {
      parents[p].term->evaluate(sample.inputs({first, rows}), machine, values.data() + p * kStride);
    }
    for (size_t row = 0; row < rows; ++row) {
      Cell& cell = cells[row];
      const float weight = curvature[first + row];
      for (size_t p = 0; p < kParents; ++p) {
        const float value = values.data()[p * kStride + row];
        cell.gradient[p] = gradients[p][first + row] * value;
        cell.mass[p] = weight * value;
        cell.squares[p] = weight * value * value;
      }
    }
    for (size_t j = from; j < to; ++j) {
      kernels.accumulate(&binned.bins[j * binned.stride + first], cells.data(), rows,
                         &histograms[binned.starts[j] - binned.starts[from]]);
    }
  }
  return histograms;
}

float dispersion_of(const float* gradient, const PieceSearch& search, size_t rows) {
  constexpr size_t kEnough = 8192;
  double squares = 0, curvature = 0;
  for (size_t i = 0; i < rows; i += rows / kEnough + 1) {
    squares += gradient[i] * gradient[i];
    curvature += search.curvature[i];
  }
  return static_cast<float>(squares / curvature);
}

}  // namespace

std::vector<Proposal> propose_pieces(const Columns& sample, std::span<const Parent> parents,
                                     std::span<const SearchedColumn> columns,
                                     const PieceSearch& search, const Key& key, Workers& workers) {
  const Pieces& kernels = kernel<Pieces>();
  const Binned binned(sample, columns, search, key, workers);
  const bool has_levels = std::ranges::any_of(columns, &SearchedColumn::levels);
  std::vector<Proposal> proposals(parents.size() * columns.size());
  const double work = 4.0 * static_cast<double>(proposals.size() * (sample.rows() + 4096));
  // Threads beyond one for each group of parents share its columns.
  const size_t groups = ceil_div(parents.size(), kParents);
  const size_t shares = std::max<size_t>(workers.threads() / std::max<size_t>(groups, 1), 1);
  workers.for_each(groups * shares, work, [&](size_t item, size_t worker) {
    const size_t first = item / shares * kParents;
    const size_t from = item % shares * columns.size() / shares;
    const size_t to = (item % shares + 1) * columns.size() / shares;
    const auto own = parents.subspan(first, std::min(kParents, parents.size() - first));
    const auto histograms =
        histograms_of(sample, binned, from, to, own, search.curvature, workers, worker);
    float dispersions[kParents] = {};
    for (size_t p = 0; has_levels && p < own.size(); ++p) {
      const bool repeats = p > 1 && own[p].gradient == own[p - 2].gradient;
      dispersions[p] =
          repeats ? dispersions[p - 2] : dispersion_of(own[p].gradient, search, sample.rows());
    }
    for (size_t j = from; j < to; ++j) {
      const auto [index, levels, low, high, direction] = columns[j];
      const Cell* histogram = &histograms[binned.starts[j] - binned.starts[from]];
      const Cuts& cuts = binned.cuts[j];
      Scoring scoring = search.scoring;
      scoring.direction = direction;
      BestPieces best;
      float table_gains[kParents] = {};
      if (levels) {
        kernels.search_levels(histogram, levels, scoring, best);
        kernels.screen_table(histogram, levels, search.table_prior, dispersions, table_gains);
      } else {
        kernels.search_cuts(histogram, cuts, scoring, best);
        if (cuts.is_discrete && direction == 0)
          kernels.search_levels(histogram, cuts.count, scoring, best);
      }
      for (size_t p = 0; p < own.size(); ++p) {
        const auto shape = static_cast<Shape>(best.shape[p]);
        const Piece piece = levels ? Piece{index, shape, static_cast<float>(best.from[p]), 0}
                                   : piece_of(cuts, index, shape, best.from[p], best.to[p]);
        proposals[(first + p) * columns.size() + j] = {piece, best.gain[p], table_gains[p]};
      }
    }
  });
  return proposals;
}

}  // namespace plgp::tables
