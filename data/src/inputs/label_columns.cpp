#include "lockstep/detail/label_columns.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "lockstep/detail/cells.h"
#include "lockstep/detail/name_index.h"
#include "lockstep/detail/text.h"
#include "lockstep/detail/transforms.h"

namespace lockstep::detail::inline libdata {

std::vector<int> label_columns(const data::Source& source) {
  const std::vector<data::Column>& columns = source.columns();
  std::vector<int> labels;
  for (int column = 0; column < std::ssize(columns); ++column) {
    if (columns[column].is_label) labels.push_back(column);
  }
  if (labels.empty() || !columns[labels.front()].csv) return labels;
  std::vector<std::optional<int>> listed;
  for (const std::string& name : columns[labels.front()].csv->labels)
    listed.push_back(find_column(source, name));
  std::ranges::stable_sort(labels, {},
                           [&](int column) { return std::ranges::find(listed, column) - listed.begin(); });
  return labels;
}

std::vector<int> match_labels(const data::Source& source, const std::vector<std::string>& names) {
  std::vector<int> labels = label_columns(source);
  if (labels.empty()) return labels;
  std::vector<std::string> given;
  given.reserve(labels.size());
  for (const int column : labels) given.push_back(source.columns()[column].name);
  const NameIndex index(given);
  std::vector<int> matched;
  for (const std::string& name : names) {
    if (const std::optional<std::size_t> found = index.find(name)) matched.push_back(labels[*found]);
  }
  if (matched.size() == names.size()) return matched;
  const bool in_order = matched.empty() && (labels.size() == 1 || !source.columns()[labels.front()].csv);
  if (in_order && labels.size() == names.size()) return labels;
  reject(source.origin(labels.front()), ": the model was trained on the labels ", join(names),
         ", but the data has ", join(given));
}

Dataset with_label_order(const Dataset& dataset, const std::vector<std::string>& names) {
  const std::vector<int> matched = match_labels(*dataset.source(), names);
  std::vector<int> places = matched;
  std::ranges::sort(places);
  std::vector<int> order(dataset.source()->columns().size());
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t index = 0; index < places.size(); ++index) order[places[index]] = matched[index];
  return with_column_order(dataset, order);
}

std::vector<std::string> numbered_categories(std::int64_t count) {
  std::vector<std::string> names(count);
  for (std::int64_t id = 0; id < count; ++id) names[id] = std::to_string(id);
  return names;
}

bool are_reordered_numbers(const std::vector<std::string>& classes) {
  const std::vector<std::string> numbers = numbered_categories(std::ssize(classes));
  return classes != numbers &&
         std::set(classes.begin(), classes.end()) == std::set(numbers.begin(), numbers.end());
}

}  // namespace lockstep::detail::inline libdata
