#include "cpu/loop_program.h"

#include <algorithm>
#include <map>

#include "fusion/fuser.h"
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
    program_.instructions.insert(program_.instructions.begin(), first_spreads_.begin(), first_spreads_.end());
    return std::move(program_);
  }

 private:
  using Kind = Instruction::Kind;

  void emit(std::size_t at) {
    const Node& node = *nodes_[at];
    const std::optional<Primitive> primitive = node.op->primitive();
    const bool by_row = primitive && dims_of(node.types[0].shape) != domain_;
    std::vector<int> operands;
    for (const Tensor& input : node.inputs) operands.push_back(by_row ? register_of(input) : tile_of(input));
    operands.resize(3, operands.front());
    for (const Tensor& input : node.inputs) {
      if (last_reader_[input] == at && program_.registers[registers_[input]].role == Role::temporary) {
        free_.insert(registers_[input]);
      }
    }
    Instruction instruction{.primitive = primitive.value_or(Primitive::copy),
                            .a = operands[0],
                            .b = operands[1],
                            .c = operands[2]};
    const Tensor result = node.output(0);
    if (by_row || reduces_rows(node)) {
      instruction.kind = by_row                                                 ? Kind::row_map
                         : node.op_as<Reduction>()->combiner() == Combiner::sum ? Kind::row_sum
                                                                                : Kind::row_max;
      instruction.out = registers_[result] = read_elsewhere_.contains(result)
                                                 ? add_output(Role::row_output, {result})
                                                 : add({Role::row_temporary});
      program_.needs_whole_rows = true;
    } else if (primitive) {
      instruction.out = registers_[result] = result_register(result, at);
      instruction.dtype = result.dtype();
      // Storing rounds too, so only a reader within the loop needs it done here.
      if (is_half(instruction.dtype) && last_reader_.contains(result)) instruction.kind = Kind::round;
    } else if (op_within<Reduction>(node)->combiner() == Combiner::sum) {
      instruction.kind = Kind::sum;
      instruction.out = add_output(Role::sum, node.outputs());
    } else {
      instruction.kind = Kind::moments;
      instruction.out = add_output(Role::moments, node.outputs());
      add({Role::accumulator});
      add({Role::accumulator});
    }
    program_.instructions.push_back(instruction);
    node_of_.push_back(at);
  }

  /// The register that holds a value for each element of the tile.
  int tile_of(const Tensor& tensor) {
    const int own = register_of(tensor);
    const Role role = program_.registers[own].role;
    if (role != Role::row_input && role != Role::row_temporary && role != Role::row_output) return own;
    if (spreads_.contains(own)) return spreads_[own];
    const Instruction spread{
        .kind = Kind::spread, .out = spreads_[own] = add({Role::spread}), .a = own, .b = own, .c = own};
    (role == Role::row_input ? first_spreads_ : program_.instructions).push_back(spread);
    node_of_.resize(program_.instructions.size());
    return spread.out;
  }

  void link_chains() {
    std::vector<Instruction>& instructions = program_.instructions;
    for (std::size_t at = instructions.size(); at-- > 0;) {
      Instruction& own = instructions[at];
      if (own.kind != Kind::map || !is_cheap(own.primitive)) continue;
      own.chain = 1;
      if (at + 1 == instructions.size() || instructions[at + 1].chain == 0) continue;
      own.chain += instructions[at + 1].chain;
      const ValueId result = nodes_[node_of_[at]]->output(0);
      const Tensors& operands = nodes_[node_of_[at + 1]]->inputs;
      const auto is_result = [&](const Tensor& operand) { return ValueId(operand) == result; };
      const auto chained_operand = std::ranges::find_if(operands, is_result);
      if (chained_operand == operands.end()) continue;
      instructions[at + 1].chained_operand = static_cast<int>(chained_operand - operands.begin());
      own.stores = read_elsewhere_.contains(result) || last_reader_[result] > node_of_[at + 1] ||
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
      RegisterUse use{input_role(tensor.dtype(), dims), static_cast<int>(program_.inputs.size()),
                      broadcast_strides(dims, domain_.size())};
      for (std::int64_t axis = std::ssize(domain_) - 2; axis >= 0 && use.strides[axis] == 0; --axis)
        use.period *= domain_[axis];
      registers_[tensor] = add(use);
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
    if (dims.back() == 1 && size * domain_.back() == element_count(domain_)) return Role::row_input;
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
  std::map<int, int> spreads_;  ///< by the register of the rows' values
  std::set<int> free_;
  std::vector<std::size_t> node_of_;        ///< by instruction
  std::vector<Instruction> first_spreads_;  ///< of inputs; here they break no chain
  LoopProgram program_;
};

}  // namespace

LoopProgram compile_loop(const std::vector<NodePtr>& nodes, const Dims& domain,
                         const std::set<ValueId>& read_elsewhere) {
  return LoopCompiler(nodes, domain, read_elsewhere).run();
}

}  // namespace lockstep::detail::inline libaccel::cpu
