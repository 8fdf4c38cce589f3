#include "cpu/onednn.h"

#include <algorithm>
#include <array>
#include "cpu/kernels.h"
#include "cpu/onednn_threads.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

namespace {

bool has_instructions(dnnl::cpu_isa set) {
  const auto wanted = static_cast<unsigned>(set);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
}

}  // namespace

bool has_bfloat16() { return has_instructions(dnnl::cpu_isa::avx512_core_bf16); }
bool has_bfloat16_tiles() { return has_instructions(dnnl::cpu_isa::avx512_core_amx); }

dnnl::memory::data_type data_type_of(const Tensor& tensor) {
  return tensor.dtype() == DType::bfloat16 ? dnnl::memory::data_type::bf16 : dnnl::memory::data_type::f32;
}

dnnl::primitive_attr arena_scratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

DnnlPrimitive::DnnlPrimitive(dnnl::primitive primitive, const dnnl::primitive_desc_base& description,
                             std::span<const DnnlArgument> arguments)
    : primitive_(std::move(primitive)), stream_(engine()) {
  const auto add = [&](const DnnlArgument& argument) {
    arguments_.push_back({argument.id, memories_.emplace_back(argument.layout, engine(), nullptr).get()});
  };
  std::ranges::for_each(arguments, add);
  if (description.scratchpad_desc().get_size() > 0) add({DNNL_ARG_SCRATCHPAD, description.scratchpad_desc()});
}

void DnnlPrimitive::run(std::span<std::byte* const> arguments, std::byte* scratch) {
  for (std::size_t at = 0; at < memories_.size(); ++at)
    memories_[at].set_data_handle(at < arguments.size() ? arguments[at] : scratch);
  stream_.execute(primitive_, arguments_);
}

Step reorder_step(const Tensor& from, const DnnlLayout& from_layout, const Tensor& to,
                  const DnnlLayout& to_layout) {
  const dnnl::reorder::primitive_desc description(engine(), from_layout, engine(), to_layout,
                                                  arena_scratch());
  DnnlPrimitive reorder(
      dnnl::reorder(description), description,
      std::array<DnnlArgument, 2>{{{DNNL_ARG_FROM, from_layout}, {DNNL_ARG_TO, to_layout}}});
  return {.name = "reorder",
          .implementation = cat("oneDNN ", description.impl_info_str()),
          .inputs = {from},
          .outputs = {to},
          .kernel =
              [reorder](const KernelArgs& args) mutable {
                reorder.run(std::array{args.inputs[0].data, args.outputs[0].data}, args.scratch);
              },
          .scratch_bytes = description.scratchpad_desc().get_size()};
}

Tensor in_layout(const Tensor& tensor, const DnnlLayout& given, const DnnlLayout& wanted,
                 Lowering& lowering) {
  if (wanted == given) return tensor;
  const auto text_of = [](const DnnlLayout& layout) {
    return cat(layout.get_padded_dims(), layout.get_strides(), layout.get_inner_blks(),
               layout.get_inner_idxs());
  };
  return lowering.derive(tensor, text_of(given) + text_of(wanted), [&] {
    return reorder_step(tensor, given, private_buffer(wanted.get_size()), wanted);
  });
}

}  // namespace lockstep::detail::inline libaccel::cpu
