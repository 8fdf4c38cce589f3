#include <limits>

#include "combining/copies.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libdata {
namespace {

class RepeatSource final : public CopiesSource {
 public:
  RepeatSource(const SourcePtr& inner, std::int64_t count) : CopiesSource(inner, inner->rows() * count) {
    const Rows starts = checked_blocks(*inner);
    if (starts.empty()) return;
    blocks_.reserve(starts.size() * count);
    for (std::int64_t copy = 0; copy < count; ++copy) {
      for (const std::int64_t start : starts) blocks_.push_back(copy * inner->rows() + start);
    }
  }

  Rows blocks() const override { return blocks_; }

 private:
  std::int64_t original(std::int64_t row) const override { return row % inner_->rows(); }

  std::vector<std::int64_t> blocks_;
};

}  // namespace
}  // namespace lockstep::detail::inline libdata

namespace lockstep::data {

Dataset Dataset::repeat(std::int64_t count) const {
  const std::int64_t most = std::numeric_limits<std::int64_t>::max() / source_->rows();
  if (count < 1 || count > most)
    detail::reject("found repeat(", count, "), expected a count from 1 to ", most);
  return detail::with_batching_of(*this, std::make_shared<detail::RepeatSource>(source_, count));
}

}  // namespace lockstep::data
