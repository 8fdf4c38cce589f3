#include "loop/recent_steps.h"

#include <algorithm>

#include "loop/divergence.h"

namespace lockstep::detail::inline libtrain {

void RecentSteps::add(const Batch& batch, std::int64_t completed) {
  constexpr std::size_t kMostSteps = 256;
  constexpr std::int64_t kSmallBytes = std::int64_t{64} << 20;
  if (batches_.empty() || batches_.size() == kMostSteps ||
      batch_bytes_ > std::max(variable_bytes_, kSmallBytes))
    copy_variables(completed);
  batches_.push_back(batch);
  for (const Array& column : batch.columns) {
    const std::int64_t row = element_count(std::span(column.dims()).subspan(1));
    batch_bytes_ += batch.size * row * static_cast<std::int64_t>(size_of(column.dtype()));
  }
}

void RecentSteps::copy_variables(std::int64_t completed) {
  session_.with_whole_variables([&](const VariableStore& variables) {
    std::map<std::string, Array> values;
    for (const std::string& name : variables.names()) {
      const Array& value = values[name] = variables.read(name);
      // The earlier copy must stay until the variables are known to be good.
      if (!batches_.empty() && !is_finite(value)) throw_non_finite_variable(name, completed);
    }
    values_ = std::move(values);
  });
  first_step_ = completed;
  batches_.clear();
  batch_bytes_ = variable_bytes_ = 0;
  for (const std::string& name : session_.variables()->names())
    variable_bytes_ += static_cast<std::int64_t>(byte_size(session_.variables()->type(name)));
}

History RecentSteps::history() {
  const auto rewind = [this] {
    session_.set_variables([this](const std::shared_ptr<VariableStore>& variables) {
      for (const auto& [name, value] : values_) variables->write(name, value);
    });
    next_ = 0;
  };
  return {first_step_, rewind, [this]() -> const Batch& { return batches_.at(next_++); }};
}

}  // namespace lockstep::detail::inline libtrain
