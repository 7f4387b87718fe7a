#include "bind/common.hpp"
#include "tables/evolution.hpp"
#include "tables/histograms.hpp"
#include "tables/lasso.hpp"
#include "tables/sampling.hpp"

namespace plgp::bind {
namespace {

using namespace tables;
using PieceTuple = std::tuple<uint32_t, uint32_t, float, float>;
using Terms = std::vector<std::shared_ptr<Term>>;

void require(bool condition) {
  if (!condition) throw py::value_error("the arguments of a table search do not suit each other");
}

size_t size_of(const py::array& array) { return static_cast<size_t>(array.size()); }

Columns columns_of(const py::array& array) {
  const Matrix matrix = matrix_of(array);
  return without_gil([&] { return Columns(matrix, "X"); });
}

py::array view_of(const py::object& owner) {
  const auto& columns = owner.cast<const Columns&>();
  return py::array_t<float>({columns.count(), columns.rows()},
                            {columns.stride() * sizeof(float), sizeof(float)}, columns.column(0),
                            owner);
}

Term make_term(const std::vector<PieceTuple>& pieces,
               const std::optional<std::pair<uint32_t, Array<float>>>& table,
               const std::optional<std::tuple<CodeArray, float, float>>& evolved) {
  Term term;
  for (const auto& [column, shape, low, high] : pieces) {
    check(term.pieces.emplace_back(Piece{column, static_cast<Shape>(shape), low, high}));
  }
  if (table) {
    const auto values = span_of(table->second);
    require(!values.empty() && !evolved);
    term.table = {table->first, {values.begin(), values.end()}};
  }
  if (evolved) {
    const auto& [code, low, high] = *evolved;
    check(Piece{0, Shape::rising, low, high});
    term.evolved = {Compiler().compile(code_of(code), {1, kAssign}), low, high};
  }
  return term;
}

// Some terms, held so that many blocks of rows can be evaluated without converting them again.
struct Basis {
  Terms terms;

  void check(const Columns& columns) const {
    for (const auto& term : terms) {
      require(term != nullptr);
      term->check(columns);
    }
  }
};

// Returns terms x rows, and with `weights` each term's weighted sum of squares.
py::tuple evaluate(const Basis& basis, const Columns& columns,
                   const std::optional<Array<float>>& weights) {
  basis.check(columns);
  require(!weights || size_of(*weights) == columns.rows());
  const size_t count = basis.terms.size(), stride = columns.stride();
  auto* buffer = new Buffer((count + 1) * stride);
  const py::capsule owner(buffer, [](void* held) { delete static_cast<Buffer*>(held); });
  Array<float> squares(weights ? count : 0);
  float *sums = squares.mutable_data(), *padded = buffer->data() + count * stride;
  if (weights) std::copy_n(weights->data(), columns.rows(), padded);
  without_gil([&] {
    Machine machine;
    for (size_t j = 0; j < count; ++j) {
      float* out = buffer->data() + j * stride;
      basis.terms[j]->evaluate(columns.inputs({0, columns.rows()}), machine, out);
      if (weights) sums[j] = kernel<Pieces>().weighted_squares(out, padded, columns.rows());
    }
  });
  const py::array_t<float> values({count, columns.rows()}, {stride * sizeof(float), sizeof(float)},
                                  buffer->data(), owner);
  return py::make_tuple(values, squares);
}

// Returns two rows, in which each parent's levels follow those of the one before.
Array<double> level_sums(const Basis& parents, const Columns& columns,
                         const std::vector<std::pair<uint32_t, size_t>>& tables,
                         const Array<float>& gradients, const Array<float>& curvature) {
  parents.check(columns);
  const size_t rows = columns.rows(), count = tables.size();
  const size_t step = size_of(gradients) == rows ? 0 : rows;  // they may share one gradient
  require(count == parents.terms.size() && size_of(curvature) == rows &&
          (step == 0 || size_of(gradients) == count * rows));
  size_t total = 0;
  for (const auto& [column, levels] : tables) {
    require(column < columns.count() && levels > 0 && levels <= UINT32_MAX);
    total += levels;
  }
  Array<double> sums({size_t{2}, total});
  double* to = sums.mutable_data();
  without_gil([&] {
    std::fill_n(to, 2 * total, 0.0);
    for (size_t j = 0; j < count; to += tables[j++].second) {
      const auto [column, levels] = tables[j];
      add_level_sums(*parents.terms[j], column, columns, gradients.data() + j * step,
                     curvature.data(), {to, levels}, {to + total, levels});
    }
  });
  return sums;
}

// Returns parents x columns x (shape, low, high, gain, table's gain). Each row of `searched` has
// the fields of a SearchedColumn.
Array<float> propose(const Basis& basis, const Columns& sample, const Array<float>& gradients,
                     const std::vector<size_t>& followed, const Array<float>& curvature,
                     const Array<double>& searched, const Array<int64_t>& guides, size_t knots,
                     const std::array<float, 5>& worths, float prior, float table_prior,
                     uint64_t seed, Workers& workers) {
  basis.check(sample);
  const size_t rows = sample.rows();
  require(followed.size() == basis.terms.size() && size_of(curvature) == rows && knots > 4 &&
          knots <= Cuts::kMost && size_of(searched) % 5 == 0);
  for (int64_t row : span_of(guides)) require(static_cast<size_t>(row) < rows);
  std::vector<Parent> parents;
  for (size_t p = 0; p < followed.size(); ++p) {
    require(rows > 0 && followed[p] < size_of(gradients) / rows);
    parents.push_back({basis.terms[p].get(), gradients.data() + followed[p] * rows});
  }
  std::vector<SearchedColumn> columns;
  for (const double* row = searched.data(); row < searched.data() + size_of(searched); row += 5) {
    require(row[0] >= 0 && row[0] < static_cast<double>(sample.count()) && row[1] >= 0 &&
            row[1] <= 1 << 24 && row[2] <= row[3] && row[2] > -2e38 && row[3] < 2e38);
    columns.push_back({static_cast<uint32_t>(row[0]), static_cast<uint32_t>(row[1]),
                       static_cast<float>(row[2]), static_cast<float>(row[3]),
                       static_cast<float>(row[4])});
  }
  const auto weights = span_of(curvature);
  double total = 0;
  for (float weight : weights) total += weight;
  const auto [line, hinge, ramp, step, level] = worths;
  const Scoring scoring{static_cast<float>(total), prior, line, hinge, ramp, step, level, 0};
  const PieceSearch search{weights, span_of(guides), knots, scoring, table_prior};
  Array<float> found({parents.size(), columns.size(), size_t{5}});
  float* to = found.mutable_data();
  without_gil([&] {
    for (const auto& [piece, gain, table_gain] :
         propose_pieces(sample, parents, columns, search, {seed, 0, 0}, workers)) {
      for (float field : {static_cast<float>(piece.shape), piece.low, piece.high, gain, table_gain})
        *to++ = field;
    }
  });
  return found;
}

// Returns the columns, gradient and curvature of some rows, weighted to stand for all.
py::tuple drawn(const Columns& columns, const Array<float>& gradient, const Array<float>& curvature,
                double count, double offset) {
  const size_t rows = columns.rows();
  require(rows > 0 && size_of(curvature) == rows && size_of(gradient) % rows == 0);
  const auto chosen =
      without_gil([&] { return draw(span_of(gradient), span_of(curvature), count, offset); });
  const size_t outputs = size_of(gradient) / rows, found = chosen.size();
  Array<float> values({columns.count(), found}), gradients({outputs, found}), curvatures(found);
  float *to = values.mutable_data(), *slope = gradients.mutable_data();
  float* bend = curvatures.mutable_data();
  without_gil([&] {
    for (size_t j = 0; j < columns.count(); ++j) {
      const float* column = columns.column(j);
      for (const Drawn& one : chosen) *to++ = column[one.row];
    }
    for (size_t k = 0; k < outputs; ++k) {
      for (const Drawn& one : chosen) *slope++ = gradient.data()[k * rows + one.row] * one.boost;
    }
    for (const Drawn& one : chosen) *bend++ = curvature.data()[one.row] * one.boost;
  });
  return py::make_tuple(values, gradients, curvatures);
}

CodeArray code_array(const Expression& expression) {
  std::vector<Instruction> code;
  expression.write_code(code);
  return array_of(Code(code));
}

// Each population's best as (genome, code, low, high, novelty), the evaluations, and the
// instructions.
py::tuple evolve(const Columns& sample, const Columns& vectors, size_t basis, float ridge,
                 float fewest_rows, const std::vector<uint32_t>& opcodes,
                 const std::vector<std::tuple<uint32_t, float, float>>& scalings,
                 const std::vector<CodeArray>& genomes, const Breeding& breeding, size_t kept,
                 uint64_t seed, Workers& workers) {
  require(sample.rows() > 0 && vectors.rows() == sample.rows() && basis > 0 &&
          basis + 1 < vectors.count() && breeding.survivors > 0);
  std::vector<Standardized> features;
  for (const auto& [column, shift, scale] : scalings) {
    require(column < sample.count());
    features.push_back({column, shift, scale});
  }
  std::vector<Op> operators;
  for (uint32_t opcode : opcodes) operators.push_back(static_cast<Op>(opcode));
  const Alphabet alphabet(operators, 1, static_cast<uint32_t>(features.size()), -2, 2);
  require(!alphabet.has(Op::if_less) && !alphabet.has(Op::copy));
  std::vector<Expression> donors;
  for (const CodeArray& genome : genomes) {
    const auto donor = Expression::from_code(code_of(genome));
    require(donor && donor->is_well_formed());
    for (Node node : donor->nodes())
      require(!node.is_leaf() || node.is_constant() || node.leaf.index() < features.size());
    donors.push_back(*donor);
  }
  const auto found = without_gil([&] {
    return evolve_factors({sample, vectors, basis, ridge, fewest_rows}, alphabet, features, donors,
                          breeding, {seed, 0, 0}, workers);
  });
  py::list best;
  size_t evaluations = 0, instructions = 0;
  for (const Offspring& offspring : found) {
    for (size_t i = 0; i < std::min(kept, offspring.survivors.size()); ++i) {
      const Individual& one = offspring.survivors[i];
      best.append(py::make_tuple(code_array(one.genome), code_array(one.factor), one.low, one.high,
                                 one.novelty));
    }
    evaluations += offspring.evaluations;
    instructions += offspring.instructions;
  }
  return py::make_tuple(best, evaluations, instructions);
}

Array<double> copy_of(const Array<double>& weights) {
  require(weights.ndim() == 2);
  return Array<double>({weights.shape(0), weights.shape(1)}, weights.data());
}

Array<double> descended(const Array<double>& gram, const Array<double>& moments,
                        const Array<double>& penalties, const Array<double>& signs,
                        const Array<double>& start, size_t sweeps, double tolerance) {
  Array<double> weights = copy_of(start);
  const size_t terms = weights.shape(0), outputs = weights.shape(1);
  require(size_of(gram) == terms * terms && size_of(moments) == terms * outputs &&
          size_of(penalties) == terms && size_of(signs) == terms);
  const Lasso lasso{terms, outputs, gram.data(), moments.data(), penalties.data(), signs.data()};
  double* to = weights.mutable_data();
  without_gil([&] { descend(lasso, to, sweeps, tolerance); });
  return weights;
}

Array<double> eliminated(const Array<double>& inverse, const Array<double>& start,
                         const Array<double>& prices, const Array<double>& sizes, double most_terms,
                         double most_size) {
  Array<double> weights = copy_of(start);
  const size_t terms = weights.shape(0);
  require(size_of(inverse) == terms * terms && size_of(prices) == terms && size_of(sizes) == terms);
  std::vector<double> scratch(inverse.data(), inverse.data() + terms * terms);
  const std::span<double> to(weights.mutable_data(), size_of(weights));
  without_gil(
      [&] { eliminate(scratch, to, span_of(prices), span_of(sizes), most_terms, most_size); });
  return weights;
}

// Python's own thread pools take no work once the main script has ended, and ignore time limits.
void for_each(size_t items, double work, const py::function& task, Workers& workers) {
  without_gil([&] {
    workers.for_each(items, work, [&](size_t item, size_t) {
      const py::gil_scoped_acquire gil;
      task(item);
    });
  });
}

}  // namespace

void bind_terms(py::module_ module) {
  module.attr("PARENTS") = kParents;
  py::class_<Columns>(module, "Columns")
      .def(py::init(&columns_of))
      .def_property_readonly("values", &view_of);
  py::class_<Term, std::shared_ptr<Term>>(module, "Term").def(py::init(&make_term));
  py::class_<Basis>(module, "Basis")
      .def(py::init<Terms>())
      .def("evaluate", &evaluate)
      .def("level_sums", &level_sums)
      .def("propose", &propose);
  py::class_<Breeding>(module, "Breeding")
      .def(py::init<size_t, size_t, size_t, size_t, double>(), "populations"_a, "candidates"_a,
           "survivors"_a, "longest"_a, "overhead"_a);
  module.def("for_each", &for_each);
  module.def("draw", &drawn);
  module.def("evolve", &evolve);
  module.def("descend", &descended);
  module.def("eliminate", &eliminated);
}

}  // namespace plgp::bind
