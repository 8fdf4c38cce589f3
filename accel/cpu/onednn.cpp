#include "cpu/onednn.h"

#include "cpu/kernels.h"
#include "cpu/onednn_threads.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

class PrimitiveKernel {
 public:
  PrimitiveKernel(const dnnl::primitive_desc_base& description, const std::vector<DnnlArgument>& arguments)
      : primitive_(description.get()), stream_(engine()) {
    for (const DnnlArgument& argument : arguments) {
      memories_.emplace_back(argument.layout, engine(), nullptr);
      arguments_.push_back({argument.id, memories_.back().get()});
    }
  }

  void operator()(const KernelArgs& args) {
    auto memory = memories_.begin();
    for (const View& input : args.inputs) (memory++)->set_data_handle(input.data);
    (memory++)->set_data_handle(args.outputs[0].data);
    if (memory != memories_.end()) memory->set_data_handle(args.scratch);
    stream_.execute(primitive_, arguments_);
  }

 private:
  dnnl::primitive primitive_;
  PrimitiveStream stream_;
  std::vector<dnnl::memory> memories_;  ///< the inputs, the output, and the scratch memory if there is any
  std::vector<dnnl_exec_arg_t> arguments_;
};

}  // namespace

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

bool has_bfloat16() {
  constexpr auto kWanted = static_cast<unsigned>(dnnl::cpu_isa::avx512_core_bf16);
  return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & kWanted) == kWanted;
}

dnnl::memory::data_type data_type_of(const Tensor& tensor) {
  return tensor.dtype() == DType::bfloat16 ? dnnl::memory::data_type::bf16 : dnnl::memory::data_type::f32;
}

dnnl::primitive_attr arena_scratch() {
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return attributes;
}

Step dnnl_step(std::string name, const dnnl::primitive_desc_base& description,
               const std::vector<DnnlArgument>& inputs, const DnnlArgument& output) {
  Step step{.name = std::move(name),
            .implementation = cat("oneDNN ", description.impl_info_str()),
            .outputs = {output.tensor},
            .scratch_bytes = description.scratchpad_desc().get_size()};
  for (const DnnlArgument& input : inputs) step.inputs.push_back(input.tensor);
  std::vector<DnnlArgument> arguments = inputs;
  arguments.push_back(output);
  if (step.scratch_bytes > 0) arguments.push_back({DNNL_ARG_SCRATCHPAD, description.scratchpad_desc()});
  step.kernel = PrimitiveKernel(description, arguments);
  return step;
}

Step reorder_step(const Tensor& from, const dnnl::memory::desc& from_layout, const Tensor& to,
                  const dnnl::memory::desc& to_layout) {
  const dnnl::reorder::primitive_desc description(engine(), from_layout, engine(), to_layout,
                                                  arena_scratch());
  return dnnl_step("reorder", description, {{DNNL_ARG_FROM, from_layout, from}},
                   {DNNL_ARG_TO, to_layout, to});
}

}  // namespace lockstep::detail::inline libaccel::cpu
