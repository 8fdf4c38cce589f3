#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "lockstep/detail/devices.h"
#include "lockstep/detail/trace.h"
#include "lockstep/detail/variable_store.h"
#include "lockstep/ops.h"

namespace lockstep::test {

using Numbers = std::vector<double>;

inline Tensor tensor(Dims dims, const Numbers& values) {
  return constant(Array(std::move(dims), values).cast(DType::float32));
}

inline Numbers numbers(const Array& array) {
  Numbers values(array.size());
  for (std::int64_t at = 0; at < array.size(); ++at) values[at] = array.at(at);
  return values;
}

inline testing::AssertionResult near(const Numbers& actual, const Numbers& expected) {
  bool same = actual.size() == expected.size();
  for (std::size_t at = 0; same && at < actual.size(); ++at) {
    same = std::abs(actual[at] - expected[at]) <= 1e-5 * (1 + std::abs(expected[at]));
  }
  if (same) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "found " << testing::PrintToString(actual) << ", expected "
                                     << testing::PrintToString(expected);
}

/// One trace of a model whose inputs are constants, and the values of its variables.
class Bench {
 public:
  explicit Bench(Mode mode = Mode::train) : trace_(std::make_shared<detail::Trace>(mode)) {}

  Scope root() const { return trace_->root(); }

  /// Takes one step, which makes the trace's assignments. The first call initializes the variables.
  Numbers run(const Tensor& output) {
    if (store_->names().empty()) {
      const detail::Graph initialization = trace_->initialization();
      for (const detail::Update& update : initialization.updates()) {
        store_->declare(update.variable, {update.value.dtype(), update.value.shape()});
      }
      execute(initialization);
    }
    Numbers result = execute(detail::Graph({output}, trace_->updates()));
    ++step_;
    return result;
  }

  Numbers read(const std::string& variable) const { return numbers(store_->read(variable)); }
  void write(const std::string& variable, const Numbers& values) {
    store_->write(variable, Array(store_->read(variable).dims(), values).cast(DType::float32));
  }

  /// "name [shape]" for each variable, in order of creation.
  std::vector<std::string> variables() const {
    std::vector<std::string> lines;
    for (const Variable& variable : root().variables()) {
      lines.push_back(variable.name() + ' ' + to_string(variable.value().shape()) +
                      (variable.trainable() ? "" : " frozen"));
    }
    return lines;
  }

 private:
  Numbers execute(const detail::Graph& graph) const {
    const Array clock = detail::clock_value(1, step_, 0);
    const std::vector<const Array*> feeds = {&clock};
    detail::Program program(graph, {detail::kClockInput}, target_, store_);
    const auto outputs = program.run(1, feeds, nullptr);
    return outputs.empty() ? Numbers() : numbers(copy_of(outputs.front()));
  }

  std::shared_ptr<detail::Trace> trace_;
  detail::Target target_ = detail::make_target("cpu", 1);
  std::shared_ptr<detail::VariableStore> store_ = std::make_shared<detail::VariableStore>(target_.device);
  std::int64_t step_ = 0;
};

}  // namespace lockstep::test
