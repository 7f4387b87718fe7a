#include "bind/common.hpp"

namespace plgp::bind {

void bind_terms(py::module_) {}

}  // namespace plgp::bind
