// The ops that work along one axis treat the entries of an earlier axis apart, so threads can share those.

#include <algorithm>
#include <array>
#include <exception>

#include "cpu/kernels.h"
#include "cpu/parallel.h"
#include "lockstep/detail/attributes.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

/// Some entries of a view's first axis. An axis of 1 broadcasts, and stays whole.
class EntriesOf {
 public:
  View cut(const View& whole, std::int64_t begin, std::int64_t end) {
    if (whole.dims.front() == 1) return whole;
    std::ranges::copy(whole.dims, dims_.begin());
    dims_.front() = end - begin;
    return {whole.dtype, std::span(dims_).first(whole.dims.size()),
            whole.data + whole.bytes() / whole.dims.front() * begin};
  }

 private:
  std::array<std::int64_t, kMaxRank> dims_{};
};

}  // namespace

std::optional<Step> lines_step(const NodePtr& node, int threads) {
  constexpr std::array kOps = {"argsort", "cumsum", "scatter_along_axis", "take_along_axis"};
  if (!node->op->copies_elements() && std::ranges::count(kOps, node->op->name()) == 0) return std::nullopt;
  std::int64_t axis = 0;
  node->op->attributes().get("axis", axis);
  const std::int64_t entries = node->types[0].shape[0].size();
  const std::int64_t work =
      std::max(element_count(dims_of(node->types[0].shape)), element_count(dims_of(node->inputs[0].shape())));
  const auto parts = static_cast<int>(std::min<std::int64_t>(threads_for(work, threads), entries));
  if (axis == 0 || parts < 2) return std::nullopt;

  Step step = reference_step(node);
  step.implementation = "C++";
  step.kernel = [op = node->op, entries, parts, errors = std::vector<std::exception_ptr>(parts),
                 cuts = std::vector<EntriesOf>(parts * node->inputs.size()),
                 views = std::vector<View>(parts * node->inputs.size())](const KernelArgs& args) mutable {
    parallel_ranges(entries, parts, [&](int part, std::int64_t begin, std::int64_t end) {
      const std::size_t first = part * args.inputs.size();
      for (std::size_t at = 0; at < args.inputs.size(); ++at)
        views[first + at] = cuts[first + at].cut(args.inputs[at], begin, end);
      EntriesOf own;
      const View output = own.cut(args.outputs[0], begin, end);
      try {
        errors[part] = nullptr;
        op->evaluate(
            {.inputs = std::span(views).subspan(first, args.inputs.size()), .outputs = {&output, 1}});
      } catch (...) {
        errors[part] = std::current_exception();
      }
    });
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  };
  return step;
}

}  // namespace lockstep::detail::inline libaccel::cpu
