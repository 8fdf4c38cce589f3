#include "lockstep/dataset.h"

#include "lockstep/detail/sources.h"
#include "lockstep/detail/text.h"

namespace lockstep::data {

using detail::cat;
using detail::reject;

std::string Source::text(int column, std::int64_t /*row*/) const {
  detail::fail(origin(column), ": the column has no text");
}

std::string Source::origin(int column) const {
  return cat("column '", detail::column_of(*this, column).name, "'");
}

std::string Source::locate(int column, std::int64_t row) const { return cat(origin(column), ": row ", row); }

Dataset::Dataset(std::shared_ptr<const Source> source) : source_(std::move(source)) {
  if (!source_) reject("a dataset needs a source");
  if (source_->rows() < 1) reject("a dataset needs at least one row, found ", source_->rows());
}

Dataset Dataset::shuffle() const {
  Dataset copy = *this;
  copy.shuffled_ = true;
  return copy;
}

Dataset Dataset::batch(std::int64_t size) const {
  if (size < 1) reject("found the batch size ", size, ", expected at least 1");
  Dataset copy = *this;
  copy.batch_size_ = size;
  return copy;
}

Dataset from_arrays(std::vector<NamedArray> features, std::vector<NamedArray> labels) {
  std::vector<detail::Part> parts;
  const auto add = [&](NamedArray& named, bool is_label) {
    auto source =
        std::make_shared<detail::ArraySource>(cat("array '", named.name, "'"), std::move(named.array));
    parts.push_back({named.name, std::move(source), is_label});
  };
  for (NamedArray& feature : features) add(feature, false);
  for (NamedArray& label : labels) add(label, true);
  return Dataset(detail::join_columns(std::move(parts)));
}

}  // namespace lockstep::data
