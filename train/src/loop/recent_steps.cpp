#include "loop/recent_steps.h"

#include <algorithm>

#include "execution/variable_pieces.h"
#include "lockstep/detail/agreement.h"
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
  const VariableStore& variables = *session_.variables();
  std::map<std::string, std::vector<std::byte>> values;
  on_all_ranks(session_.communicator(), [&] {
    for (const std::string& name : variables.names()) {
      if (!session_.is_first() && !variables.layout().partitioned.contains(name)) continue;
      std::vector<std::byte>& value = values[name];
      value.resize(variables.held_bytes(name));
      variables.read(name, variables.own_range(name).begin, value);
      // The earlier copy must stay until the variables are known to be good.
      if (!batches_.empty() && !is_finite(variables.type(name).dtype, value))
        throw_non_finite_variable(name, completed);
    }
  });
  values_ = std::move(values);
  first_step_ = completed;
  batches_.clear();
  batch_bytes_ = variable_bytes_ = 0;
  for (const std::string& name : variables.names())
    variable_bytes_ += static_cast<std::int64_t>(byte_size(variables.type(name)));
}

void RecentSteps::restore_variables() {
  VariableStore& variables = *session_.variables();
  for (const std::string& name : variables.names()) {
    if (variables.layout().partitioned.contains(name)) {
      variables.write(name, variables.own_range(name).begin, values_.at(name));
    } else {
      write_in_pieces(session_, name, [&](std::int64_t offset, std::span<std::byte> piece) {
        std::copy_n(values_.at(name).begin() + offset, piece.size(), piece.begin());
      });
    }
  }
}

History RecentSteps::history() {
  const auto rewind = [this] {
    restore_variables();
    next_ = 0;
  };
  return {first_step_, rewind, [this]() -> const Batch& { return batches_.at(next_++); }};
}

}  // namespace lockstep::detail::inline libtrain
