#include "lockstep/detail/op_check.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lockstep/detail/op_cases.h"
#include "lockstep/detail/ops/attention.h"
#include "lockstep/detail/ops/leaves.h"
#include "lockstep/detail/ops/probes.h"
#include "lockstep/detail/ops/products.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/threefry.h"
#include "lockstep/detail/trace.h"
#include "lockstep/detail/variable_store.h"
#include "lockstep/gradients.h"
#include "lockstep/ops.h"

namespace lockstep::detail::inline libaccel {
namespace {

constexpr std::int64_t kBatch = 5;
/// Only the products of what depends on a variable are rounded.
constexpr const char* kOne = "one";

/// Random values that float32 holds exactly.
Array random_value(const NamedLeaf& leaf, const InputSpec& range) {
  Array array(leaf.type.dtype, dims_of(at_batch(leaf.type.shape, kBatch)));
  const View values = view_of(array);
  const std::uint64_t key = stream_key(leaf.key);
  for (std::int64_t at = 0, size = array.size(); at < size; ++at) {
    const double value = range.low + (range.high - range.low) * unit_interval(threefry(key, at));
    values.set(at, is_floating(array.dtype()) ? static_cast<float>(value) : std::floor(value));
  }
  return array;
}

double error_of(const View& found, const View& expected) {
  double squares = 0, largest = 0;
  const std::int64_t size = expected.size();
  for (std::int64_t at = 0; at < size; ++at)
    squares += std::isfinite(expected.get(at)) ? std::pow(expected.get(at), 2) : 0;
  const double scale = 1 + std::sqrt(squares / static_cast<double>(std::max<std::int64_t>(size, 1)));
  for (std::int64_t at = 0; at < size; ++at) {
    const double a = found.get(at), b = expected.get(at);
    if (a == b || (std::isnan(a) && std::isnan(b))) continue;
    const double error = std::abs(a - b) / (scale + std::abs(b));
    largest = std::max(largest, std::isnan(error) ? HUGE_VAL : error);
  }
  return largest;
}

std::vector<Array> copies_of(std::span<const View> views) {
  std::vector<Array> arrays(views.size());
  std::ranges::transform(views, arrays.begin(), copy_of);
  return arrays;
}

}  // namespace

/// One op case on one target.
class OpCheck::Trial {
 public:
  Trial(const OpCase& op_case, DType real, const Target& target)
      : store_(std::make_shared<VariableStore>(target.device)) {
    Tensors inputs, reals;
    std::map<std::string, InputSpec> ranges;
    for (const InputSpec& spec : op_case.inputs) {
      const std::string name = cat('x', inputs.size());
      ranges[name] = spec;
      inputs.push_back(input(name, {spec.dtype.value_or(real), spec.shape}));
      if (spec.dtype) continue;
      reals.push_back(inputs.back());
      if (target.options.precision != Precision::float32)
        inputs.back() = inputs.back() * stored_value(kOne, {real, {}});
    }
    const Tensor value = op_case.build(inputs);
    Tensors outputs = is_floating(value.dtype())
                          ? gradients(sum(value * input("weights", type_of(value))), reals)
                          : Tensors();
    outputs.push_back(value);

    const Graph graph(outputs);
    std::vector<std::string> names;
    for (const NodePtr& node : graph.nodes()) {
      has_products |= node->op_as<MatMul>() != nullptr || node->op_as<Convolution>() != nullptr ||
                      node->op_as<Attention>() != nullptr;
      if (const auto* variable = node->op_as<StoredValue>())
        variables_[variable->key] =
            random_value(*variable, variable->key == kOne ? InputSpec{{}, 1, 1} : InputSpec());
      const auto* fed = node->op_as<Input>();
      if (fed == nullptr) continue;
      names.push_back(fed->key);
      feeds_.push_back(fed->key == kClockInput ? clock_value(7, 3, 0) : random_value(*fed, ranges[fed->key]));
    }
    program_.emplace(graph, names, target, store_);
  }

  bool has_products = false;

  PlanReport compile() { return program_->compile(kBatch); }

  std::span<const View> run() {
    for (const auto& [name, value] : std::exchange(variables_, {})) {
      store_->declare(name, {value.dtype(), shape_of(value.dims())});
      store_->write(name, value);
    }
    std::vector<const Array*> feeds;
    feeds.reserve(feeds_.size());
    for (const Array& feed : feeds_) feeds.push_back(&feed);
    const MutedProbes muted(MutedProbes::Muted::prints);
    return program_->run(kBatch, feeds, nullptr);
  }

 private:
  std::shared_ptr<VariableStore> store_;
  std::map<std::string, Array> variables_;  ///< until they are stored
  std::vector<Array> feeds_;
  std::optional<Program> program_;
};

struct OpCheck::Row {
  const OpCase* op_case;
  std::unique_ptr<Trial> trial;
};

OpCheck::OpCheck(const Target& target, DType real, std::string_view part) {
  for (const OpCase& op_case : op_cases()) {
    if (op_case.name.find(part) == std::string::npos) continue;
    auto trial = std::make_unique<Trial>(op_case, real, target);
    if (target.options.precision != Precision::float32 && !trial->has_products) continue;
    rows_.push_back({&op_case, std::move(trial)});
    plans_.push_back(rows_.back().trial->compile());
  }
}

OpCheck::~OpCheck() = default;

OpCheck::Result OpCheck::run(double tolerance, int runs) {
  const std::shared_ptr<Backend> reference = make_reference_backend();
  const Target judge{
      reference, reference, {}, {.switches = {.simplify = false, .fuse = false, .reuse_memory = false}}};
  Result result;
  for (const auto& [op_case, trial] : rows_) {
    Trial exact(*op_case, DType::float64, judge);
    const std::span<const View> expected = exact.run();
    const auto fault = [&](const std::string& text) {
      result.faults.push_back(cat('\'', op_case->name, "': ", text));
    };
    try {
      const std::vector<Array> found = copies_of(trial->run());
      double error = 0;
      for (std::size_t at = 0; at < found.size(); ++at)
        error = std::max(error, error_of(view_of(found[at]), expected[at]));
      result.largest_error = std::max(result.largest_error, error);
      if (error > tolerance) fault(cat("is off by ", rounded_text(error, 2)));
      bool repeats = true;
      for (int run = 1; run < runs; ++run) repeats &= copies_of(trial->run()) == found;
      if (!repeats) fault("gives other bits when it runs again");
    } catch (const InputError& error) {
      fault(error.what());
    } catch (const Error& error) {
      fault(error.what());
      break;
    }
  }
  return result;
}

}  // namespace lockstep::detail::inline libaccel
