#include "cpu/loop_program.h"

#include <algorithm>
#include <map>

#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/ops/reductions.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

class LoopCompiler {
 public:
  LoopCompiler(const std::vector<NodePtr>& nodes, const Dims& domain, const std::set<ValueId>& read_elsewhere)
      : nodes_(nodes), domain_(domain), read_elsewhere_(read_elsewhere) {
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      for (const Tensor& input : nodes[at]->inputs) last_reader_[input] = at;
    }
  }

  LoopProgram run() {
    for (std::size_t at = 0; at < nodes_.size(); ++at) emit(at);
    link_chains();
    spread_prefetches();
    return std::move(program_);
  }

 private:
  void emit(std::size_t at) {
    const Node& node = *nodes_[at];
    std::vector<int> operands;
    for (const Tensor& input : node.inputs) operands.push_back(register_of(input));
    operands.resize(3, operands.front());
    for (const Tensor& input : node.inputs) {
      if (last_reader_[input] == at && program_.registers[registers_[input]].role == Role::temporary) {
        free_.insert(registers_[input]);
      }
    }
    Instruction instruction{.a = operands[0], .b = operands[1], .c = operands[2]};
    if (const auto primitive = node.op->primitive()) {
      instruction.primitive = *primitive;
      instruction.out = registers_[node.output(0)] = result_register(node.output(0), at);
      instruction.dtype = node.types[0].dtype;
      // Storing rounds too, so only a reader within the loop needs it done here.
      if (is_half(instruction.dtype) && last_reader_.contains(node.output(0)))
        instruction.kind = Instruction::Kind::round;
    } else if (op_within<Reduction>(node)->combiner() == Combiner::sum) {
      instruction.kind = Instruction::Kind::sum;
      instruction.out = add_output(Role::sum, node.outputs());
    } else {
      instruction.kind = Instruction::Kind::moments;
      instruction.out = add_output(Role::moments, node.outputs());
      add({Role::accumulator});
      add({Role::accumulator});
    }
    program_.instructions.push_back(instruction);
  }

  /// There is one instruction for each node.
  void link_chains() {
    std::vector<Instruction>& instructions = program_.instructions;
    for (std::size_t at = instructions.size(); at-- > 0;) {
      Instruction& own = instructions[at];
      if (own.kind != Instruction::Kind::map || !is_cheap(own.primitive)) continue;
      own.chain = 1;
      if (at + 1 == instructions.size() || instructions[at + 1].chain == 0) continue;
      own.chain += instructions[at + 1].chain;
      const ValueId result = nodes_[at]->output(0);
      const Tensors& operands = nodes_[at + 1]->inputs;
      const auto is_result = [&](const Tensor& operand) { return ValueId(operand) == result; };
      const auto chained_operand = std::ranges::find_if(operands, is_result);
      if (chained_operand == operands.end()) continue;
      instructions[at + 1].chained_operand = static_cast<int>(chained_operand - operands.begin());
      own.stores = read_elsewhere_.contains(result) || last_reader_[result] > at + 1 ||
                   std::ranges::count_if(operands, is_result) > 1;
    }
  }

  /// The processor's own prefetching falls behind, because each stream is read in bursts.
  void spread_prefetches() {
    std::vector<int> streams;
    for (const Role role : {Role::streamed_output, Role::streamed_input}) {
      for (int index = 0; index < std::ssize(program_.registers); ++index) {
        if (program_.registers[index].role == role) streams.push_back(index);
      }
    }
    for (Instruction& instruction : program_.instructions) {
      if (instruction.chain == 0 || streams.empty()) continue;
      instruction.prefetch = streams.back();
      streams.pop_back();
    }
  }

  int add(RegisterUse use) {
    program_.registers.push_back(use);
    return static_cast<int>(program_.registers.size()) - 1;
  }

  int add_output(Role role, const Tensors& outputs) {
    const int index = add({role, static_cast<int>(program_.outputs.size())});
    program_.outputs.insert(program_.outputs.end(), outputs.begin(), outputs.end());
    return index;
  }

  int register_of(const Tensor& tensor) {
    if (!registers_.contains(tensor)) {
      const Dims dims = dims_of(tensor.shape());
      registers_[tensor] = add({input_role(tensor.dtype(), dims), static_cast<int>(program_.inputs.size()),
                                broadcast_strides(dims, domain_.size())});
      program_.inputs.push_back(tensor);
    }
    return registers_[tensor];
  }

  Role input_role(DType dtype, const Dims& dims) const {
    const std::int64_t size = element_count(dims);
    if (size == 1) return Role::scalar_input;
    if (is_half(dtype) && size == element_count(domain_)) return Role::half_input;
    if (dtype != DType::float32) return Role::gathered_input;
    if (size == element_count(domain_)) return Role::streamed_input;
    return size == dims.back() ? Role::column_input : Role::gathered_input;
  }

  int result_register(const Tensor& result, std::size_t at) {
    if (!read_elsewhere_.contains(result)) {
      return free_.empty() ? add({Role::temporary}) : free_.extract(free_.begin()).value();
    }
    if (result.dtype() == DType::boolean) return add_output(Role::bool_output, {result});
    const bool half = is_half(result.dtype());
    const int index = add_output(half ? Role::half_output : Role::streamed_output, {result});
    for (const Tensor& input : program_.inputs) {
      const RegisterUse& use = program_.registers[registers_[input]];
      if (use.role == (half ? Role::half_input : Role::streamed_input) && last_reader_[input] <= at) {
        program_.in_place.push_back({use.argument, program_.registers[index].argument});
      }
    }
    return index;
  }

  const std::vector<NodePtr>& nodes_;
  const Dims& domain_;
  const std::set<ValueId>& read_elsewhere_;
  std::map<ValueId, std::size_t> last_reader_;
  std::map<ValueId, int> registers_;
  std::set<int> free_;
  LoopProgram program_;
};

}  // namespace

LoopProgram compile_loop(const std::vector<NodePtr>& nodes, const Dims& domain,
                         const std::set<ValueId>& read_elsewhere) {
  return LoopCompiler(nodes, domain, read_elsewhere).run();
}

}  // namespace lockstep::detail::inline libaccel::cpu
