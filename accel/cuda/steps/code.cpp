#include "cuda/steps/code.h"

#include <algorithm>

namespace lockstep::detail::inline libaccel::cuda {

void Code::put(std::string& to, const Argument& argument) {
  const auto entry = std::ranges::find_if(arguments_, [&](const Argument& other) {
    return other.kind == argument.kind && other.value == argument.value &&
           other.kind != Argument::Kind::number && other.type == argument.type;
  });
  to += cat('p', entry - arguments_.begin());
  if (entry == arguments_.end()) arguments_.push_back(argument);
}

void Code::add_line(const std::string& line) {
  if (line.starts_with('}')) --depth_;
  body_ += cat(std::string(2 * depth_, ' '), line, '\n');
  if (line.ends_with('{')) ++depth_;
}

std::vector<std::string> Code::parameter_types() const {
  std::vector<std::string> types(arguments_.size());
  std::ranges::transform(arguments_, types.begin(), &Argument::type);
  return types;
}

std::string offset_of(std::string_view index, std::span<const std::int64_t> dims, const Strides& strides) {
  struct Run {
    std::int64_t size, stride;
  };
  std::vector<Run> runs;  // of axes that step through memory as one, the last first
  for (auto axis = std::ssize(dims) - 1; axis >= 0; --axis) {
    if (dims[axis] == 0) return "0";
    if (dims[axis] == 1) continue;
    if (!runs.empty() && strides[axis] == runs.back().size * runs.back().stride) {
      runs.back().size *= dims[axis];
    } else {
      runs.push_back({dims[axis], strides[axis]});
    }
  }
  std::vector<std::string> terms;
  std::int64_t inner = 1;
  for (const Run& run : runs) {
    if (run.stride != 0) {
      terms.insert(terms.begin(), cat(index, inner == 1 ? "" : cat(" / ", inner),
                                      &run == &runs.back() ? "" : cat(" % ", run.size),
                                      run.stride == 1 ? "" : cat(" * ", run.stride)));
    }
    inner *= run.size;
  }
  return terms.empty() ? "0" : join(terms, " + ");
}

}  // namespace lockstep::detail::inline libaccel::cuda
