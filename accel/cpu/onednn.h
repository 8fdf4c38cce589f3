#pragma once

#include <dnnl.hpp>
#include <span>
#include <vector>

#include "cpu/lowering.h"
#include "cpu/onednn_threads.h"

namespace lockstep::detail::inline libaccel::cpu {

using Tag = dnnl::memory::format_tag;
using DnnlLayout = dnnl::memory::desc;

const dnnl::engine& engine();

dnnl::memory::data_type data_type_of(const Tensor& tensor);

/// For primitives that take their scratch memory from the plan's arena.
dnnl::primitive_attr arena_scratch();

struct DnnlArgument {
  int id;  ///< DNNL_ARG_SRC and so on
  DnnlLayout layout;
};

/// A primitive with its arguments' descriptions, for one thread at a time.
class DnnlPrimitive {
 public:
  DnnlPrimitive(dnnl::primitive primitive, const dnnl::primitive_desc_base& description,
                std::span<const DnnlArgument> arguments);

  void run(std::span<std::byte* const> arguments, std::byte* scratch);

 private:
  dnnl::primitive primitive_;
  PrimitiveStream stream_;
  std::vector<dnnl::memory> memories_;  ///< the arguments, and the scratch memory if there is any
  std::vector<dnnl_exec_arg_t> arguments_;
};

Step reorder_step(const Tensor& from, const DnnlLayout& from_layout, const Tensor& to,
                  const DnnlLayout& to_layout);
/// `tensor` in the layout `wanted`, which is derived once.
Tensor in_layout(const Tensor& tensor, const DnnlLayout& given, const DnnlLayout& wanted, Lowering& lowering);

}  // namespace lockstep::detail::inline libaccel::cpu
