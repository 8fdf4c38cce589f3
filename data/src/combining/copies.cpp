#include "combining/copies.h"

#include <algorithm>
#include <map>

#include "lockstep/detail/threefry.h"

namespace lockstep::detail::inline libdata {
namespace {

/// The first copy draws as the row itself does. The count of inner rows tells nested copies apart.
ReadDraws draws_of_copy(std::int64_t copy, std::int64_t inner_rows) {
  ReadDraws draws = read_draws;
  if (copy > 0) draws.variant = threefry(threefry(draws.variant ^ stream_key("copy"), inner_rows), copy);
  return draws;
}

}  // namespace

void CopiesSource::read(int column, Rows rows, Array& out) const {
  check_read(*this, column, rows, out);
  std::map<std::int64_t, std::vector<std::size_t>> places_by_copy;
  for (std::size_t at = 0; at < rows.size(); ++at) places_by_copy[copy_of(rows[at])].push_back(at);
  Array values = array_for(columns_[column], 0);
  std::vector<std::int64_t> originals;
  for (const auto& [copy, places] : places_by_copy) {
    originals.resize(places.size());
    std::ranges::transform(places, originals.begin(), [&](std::size_t at) { return original(rows[at]); });
    const ScopedSetting own(read_draws, draws_of_copy(copy, inner_->rows()));
    if (places.size() == rows.size()) return inner_->read(column, originals, out);
    values.resize_rows(std::ssize(places));
    inner_->read(column, originals, values);
    const std::size_t width = out.bytes().size() / rows.size();
    for (std::size_t at = 0; at < places.size(); ++at)
      std::ranges::copy(values.bytes().subspan(at * width, width), &out.bytes()[places[at] * width]);
  }
}

// Only tables have cells of their own, and they draw nothing.
void CopiesSource::cells(int column, Rows rows, Cells& out) const {
  std::vector<std::int64_t> originals(rows.size());
  std::ranges::transform(rows, originals.begin(), [&](std::int64_t row) { return original(row); });
  read_cells(*inner_, column, originals, out);
}

std::string CopiesSource::text(int column, std::int64_t row) const {
  const std::int64_t shown = original(row);
  const ScopedSetting own(read_draws, draws_of_copy(copy_of(row), inner_->rows()));
  return inner_->text(column, shown);
}

std::string CopiesSource::locate(int column, std::int64_t row) const {
  const std::int64_t shown = original(row);
  const ScopedSetting own(read_draws, draws_of_copy(copy_of(row), inner_->rows()));
  return inner_->locate(column, shown);
}

}  // namespace lockstep::detail::inline libdata
