#include "bind/common.hpp"

namespace plgp::bind {

void bind_tables(py::module_) {}

}  // namespace plgp::bind
