// Fused loops. A thread computes all the element-wise nodes for an element, and adds it to the reductions.

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>

#include "cuda/steps/steps.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/reductions.h"

namespace lockstep::detail::inline libaccel::cuda {
namespace {

// These constants fix the order of every sum. They are equal on all GPU models, and so are the sums.
constexpr std::int64_t kWantedBlocks = 1024;
constexpr std::int64_t kLeastTermsPerThread = 16;
constexpr std::int64_t kWarp = 32;

std::string literal(const View& value) {
  const std::string type = type_name(value.dtype);
  if (!is_floating(value.dtype)) return cat(type, '(', value.get<std::uint64_t>(0), "ULL)");
  const double real = value.get(0);
  std::string size = std::isnan(real) ? "__uint_as_float(0x7fc00000)" : "highest<float>()";
  if (std::isfinite(real)) {
    std::array<char, 32> digits{};
    size.assign(
        digits.data(),
        std::to_chars(digits.begin(), digits.end(), std::abs(real), std::chars_format::scientific).ptr);
  }
  return cat("convert<", type, ">(", std::signbit(real) ? "-" : "", size, ')');
}

/// The launch geometry of `groups` reductions of `terms` terms each.
struct ReductionGrid {
  std::int64_t groups, terms;
  bool groups_adjacent;
  std::int64_t lanes = 1;   ///< threads of a block for each group
  std::int64_t shares = 1;  ///< blocks for each group

  ReductionGrid(std::int64_t group_count, std::int64_t term_count, bool adjacent, std::int64_t widest = kWarp)
      : groups(group_count), terms(term_count), groups_adjacent(adjacent) {
    const auto rounded_up = [](std::int64_t n) { return static_cast<std::int64_t>(std::bit_ceil(word(n))); };
    lanes =
        std::min(rounded_up(terms), kBlockThreads / (adjacent ? std::min(rounded_up(groups), widest) : 1));
  }

  std::int64_t blocks() const { return ceil_div(groups, kBlockThreads / lanes) * shares; }
  void spread_over_gpu() {
    shares = std::max<std::int64_t>(
        std::min(kWantedBlocks / std::max<std::int64_t>(blocks(), 1), terms / (lanes * kLeastTermsPerThread)),
        1);
  }
};

class LoopWriter {
 public:
  LoopWriter(StepBuilder& step, const std::vector<NodePtr>& nodes, const Dims& domain,
             const std::set<ValueId>& kept)
      : step_(step), domain_(domain), kept_(kept) {
    for (const NodePtr& node : nodes)
      (node->op_as<Reduction>() ? reductions_ : elementwise_).push_back(node.get());
  }

  void write() {
    if (!reductions_.empty()) return write_reductions();
    Code code;
    compute_element(code);
    step_.for_each(element_count(domain_), std::move(code));
  }

 private:
  std::string value_of(const Tensor& tensor, Code& code) {
    if (const auto entry = values_.find(tensor); entry != values_.end()) return entry->second;
    if (std::optional<std::string> constant = literal_of(tensor)) return std::move(*constant);
    const Dims dims = dims_of(tensor.shape());
    if (element_count(dims) == element_count(domain_)) streamed_.push_back(tensor);
    const std::string offset = offset_of("i", domain_, broadcast_strides(dims, domain_.size()));
    return define(tensor, code.text(step_.read(tensor), '[', offset, ']'), code);
  }

  std::string define(const Tensor& tensor, const std::string& expression, Code& code) {
    std::string name = cat('v', values_.size());
    code.line("const ", type_name(tensor.dtype()), ' ', name, " = ", expression, ';');
    values_.emplace(tensor, name);
    return name;
  }

  // Every load comes before every store, so an output may take the memory of an input of its size.
  void compute_element(Code& code) {
    for (const Node* node : elementwise_) {
      std::vector<std::string> operands;
      for (const Tensor& input : node->inputs) operands.push_back(value_of(input, code));
      const std::string function = node->op->primitive() == Primitive::copy
                                       ? cat("convert<", type_name(node->types[0].dtype), '>')
                                       : cat("op::", node->op->name());
      define(node->output(0), cat(function, '(', join(operands), ')'), code);
    }
    for (std::size_t at = 0; at < reductions_.size(); ++at)
      code.line("fold", at, ".add(", value_of(reductions_[at]->inputs[0], code), ");");
    for (const Node* node : elementwise_) {
      const Tensor result = node->output(0);
      if (!kept_.contains(result)) continue;
      code.line(step_.write(result), "[i] = ", values_.at(result), ';');
      for (const Tensor& input : streamed_) {
        if (size_of(input.dtype()) == size_of(result.dtype()))
          step_.allow_in_place(step_.read(input), step_.write(result));
      }
    }
  }

  static std::string fold_type(const Node& node) {
    const Combiner combiner = node.op_as<Reduction>()->combiner();
    return cat(combiner == Combiner::sum   ? "Sum<"
               : combiner == Combiner::max ? "Max<"
                                           : "Moments<",
               type_name(node.types[0].dtype), '>');
  }

  /// With too few groups to fill the GPU, each gets several blocks, and a second kernel folds their results.
  void write_reductions() {
    const Axes& axes = reductions_.front()->op_as<Reduction>()->axes;
    Dims kept = domain_, folded = domain_;
    bool groups_adjacent = true;
    for (std::int64_t axis = 0; axis < std::ssize(domain_); ++axis) {
      const bool is_folded = std::ranges::binary_search(axes, axis);
      (is_folded ? kept : folded)[axis] = 1;
      if (domain_[axis] > 1) groups_adjacent = !is_folded;
    }
    step_.index_up_to(element_count(domain_));
    ReductionGrid grid(element_count(kept), element_count(folded), groups_adjacent);
    grid.spread_over_gpu();
    const auto add_term = [&](Code& code) {
      const Strides strides = broadcast_strides(domain_, domain_.size());
      code.line("const Index i = ", offset_of("group", kept, strides), " + ",
                offset_of("term", folded, strides), ';');
      compute_element(code);
    };
    const auto store_results = [&](Code& code, std::size_t at) {
      for (int index = 0; index < std::ssize(reductions_[at]->types); ++index)
        code.line(step_.write(reductions_[at]->output(index)), "[group] = fold", at, ".result(", index, ");");
    };
    if (grid.shares == 1) return fold(grid, add_term, store_results);

    std::vector<Argument> partials;
    partials.reserve(reductions_.size());
    for (const Node* node : reductions_)
      partials.push_back(
          step_.scratch(fold_type(*node), 3 * size_of(node->types[0].dtype), grid.groups * grid.shares));
    fold(grid, add_term, [&](Code& code, std::size_t at) {
      code.line(partials[at], "[share * groups + group] = fold", at, ';');
    });
    const auto merge_share = [&](Code& code) {
      for (std::size_t at = 0; at < partials.size(); ++at)
        code.line("fold", at, ".merge(", partials[at], "[term * groups + group]);");
    };
    fold(ReductionGrid(grid.groups, grid.shares, true, kWarp / 4), merge_share, store_results);
  }

  void fold(const ReductionGrid& grid, const std::function<void(Code&)>& add_term,
            const std::function<void(Code&, std::size_t)>& store) {
    Code code;
    code.line("using Own = BlockReducer<", grid.lanes, ", ", grid.groups_adjacent ? "true" : "false", ">;");
    code.line("const Index groups = ", number(grid.groups), ", terms = ", number(grid.terms),
              ", shares = ", number(grid.shares), ';');
    code.line(
        "const Index group = blockIdx.x / shares * Own::kGroups + Own::group(), share = blockIdx.x % "
        "shares;");
    for (std::size_t at = 0; at < reductions_.size(); ++at)
      code.line("auto fold", at, " = ", fold_type(*reductions_[at]), "::none();");
    code.line("for (Index term = share * ", grid.lanes,
              " + Own::lane(); group < groups && term < terms; term += shares * ", grid.lanes, ") {");
    add_term(code);
    code.line('}');
    for (std::size_t at = 0; at < reductions_.size(); ++at)
      code.line("fold", at, " = Own::gather(fold", at, ");");
    code.line("if (group >= groups || Own::lane() != 0) return;");
    for (std::size_t at = 0; at < reductions_.size(); ++at) store(code, at);
    step_.launch(grid.blocks(), code);
  }

  StepBuilder& step_;
  const Dims& domain_;
  const std::set<ValueId>& kept_;
  std::vector<const Node*> elementwise_, reductions_;
  std::map<ValueId, std::string> values_;  ///< the names of the kernel's local values
  Tensors streamed_;                       ///< the inputs of which a thread reads its own element alone
};

}  // namespace

std::optional<std::string> literal_of(const Tensor& tensor) {
  const Node& node = Node::of(tensor);
  if (const auto* constant = node.op_as<Constant>(); constant != nullptr && constant->value.size() == 1)
    return literal(view_of(constant->value));
  if (node.op->name() != "element_count") return std::nullopt;
  const Array count(tensor.dtype(), {});
  const View result = view_of(count);
  node.op->evaluate({.outputs = {&result, 1}});
  return literal(result);
}

void loop(StepBuilder& step, const std::vector<NodePtr>& nodes, const Dims& domain,
          const std::set<ValueId>& kept) {
  LoopWriter(step, nodes, domain, kept).write();
}

}  // namespace lockstep::detail::inline libaccel::cuda
