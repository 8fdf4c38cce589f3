#include "types/frame_index.h"

#include <algorithm>

#include "lockstep/detail/choosing.h"
#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail::inline libjobs {

Dataset without_frame_index(const Dataset& dataset, const std::optional<SavedModel>& stored) {
  const data::Source& source = *dataset.source();
  std::vector<int> index = index_columns(source);
  if (stored) {
    for (const ModelInput& input : stored->inputs)
      std::erase(index, find_column(source, input.column.name).value_or(-1));
  }
  std::vector<int> kept;
  std::vector<std::string> left_out;
  for (int column = 0; column < std::ssize(source.columns()); ++column) {
    if (source.columns()[column].is_label || std::ranges::count(index, column) == 0) {
      kept.push_back(column);
    } else {
      left_out.push_back(cat('\'', source.columns()[column].name, '\''));
    }
  }
  if (left_out.empty()) return dataset;
  const std::string note = cat("left out as a data frame's index: ", join(left_out));
  return with_batching_of(
      dataset, std::make_shared<NotedSource>(with_column_order(dataset, kept).source(), Notes{note}));
}

}  // namespace lockstep::detail::inline libjobs
