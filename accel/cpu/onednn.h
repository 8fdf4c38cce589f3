#pragma once

#include <dnnl.hpp>
#include <vector>

#include "lockstep/detail/backend.h"

namespace lockstep::detail::inline libaccel::cpu {

using Tag = dnnl::memory::format_tag;

const dnnl::engine& engine();

dnnl::memory::data_type data_type_of(const Tensor& tensor);

/// For primitives that take their scratch memory from the plan's arena.
dnnl::primitive_attr arena_scratch();

struct DnnlArgument {
  int id;  ///< DNNL_ARG_SRC and so on
  dnnl::memory::desc layout;
  Tensor tensor;
};

/// A step around a primitive, which is made now and run at every launch.
Step dnnl_step(std::string name, const dnnl::primitive_desc_base& description,
               const std::vector<DnnlArgument>& inputs, const DnnlArgument& output);

Step reorder_step(const Tensor& from, const dnnl::memory::desc& from_layout, const Tensor& to,
                  const dnnl::memory::desc& to_layout);

}  // namespace lockstep::detail::inline libaccel::cpu
