#include "bind/common.hpp"

PYBIND11_MODULE(_core, module) {
  using namespace plgp::bind;
  module.doc() = "The native core of plgp. It is private: use the plgp package.";
  bind_engine(module);
  bind_variation(module.def_submodule("variation"));
  bind_cache(module.def_submodule("cache"));
  bind_terms(module.def_submodule("tables"));
  bind_formulas(module.def_submodule("formulas"));
  bind_cgp(module.def_submodule("cgp"));
  bind_coevolution(module.def_submodule("coevolution"));
}
