#include "fpga/routine.h"

#include <algorithm>

namespace lockstep::detail::inline libaccel::fpga {
namespace {

constexpr std::array kMatrices = {&Command::a, &Command::b, &Command::c};

std::vector<Axis> merged(const std::vector<Axis>& axes) {
  std::vector<Axis> result;
  for (const Axis& axis : axes) {
    const auto runs_on = [&](std::int64_t outer, std::int64_t inner) { return outer == inner * axis.size; };
    if (axis.size == 1) continue;
    if (!result.empty() && std::ranges::equal(result.back().strides, axis.strides, runs_on)) {
      result.back() = {result.back().size * axis.size, axis.strides};
    } else {
      result.push_back(axis);
    }
  }
  // The words of a row are neighbours, or for an input all the same one.
  const auto makes_rows = [](const Axis& axis) { return std::ranges::max(axis.strides) == 1; };
  if (result.empty() || !makes_rows(result.back())) result.push_back({1, {1, 1, 1}});
  return result;
}

void set_loops(Command& command, const Axis& rows, const Axis& columns) {
  command.m = to_uint32(rows.size);
  command.n = to_uint32(columns.size);
  for (std::size_t at = 0; at < kMatrices.size(); ++at) {
    Matrix& matrix = command.*kMatrices[at];
    matrix.stride = to_uint32(rows.strides[at]);
    if (&matrix != &command.c)
      matrix.layout = (rows.strides[at] == 0 ? kOneRow : 0) | (columns.strides[at] == 0 ? kOneColumn : 0);
  }
}

}  // namespace

void Routine::add(Command command, const Locations& locations) {
  for (std::size_t at = 0; at < kMatrices.size(); ++at)
    (command.*kMatrices[at]).address = locations[at].word * sizeof(float);
  instructions_.push_back({command, {locations[0].slot, locations[1].slot, locations[2].slot}});
}

bool Routine::add_loops(Opcode opcode, std::vector<Axis> axes, const Locations& locations, float scalar) {
  if (std::ranges::any_of(axes, [](const Axis& axis) { return axis.size == 0; })) return true;
  Command command{.opcode = opcode, .scalar = scalar};
  axes = merged(axes);
  const Axis columns = axes.back();
  axes.pop_back();
  if (axes.size() > 1 + command.repeats.size()) return false;
  if (axes.empty()) {
    add_run(command, columns, locations);
    return true;
  }

  // The longest loop makes the rows, since a tile costs a wait for memory however few it has.
  std::ranges::stable_sort(axes, std::greater(), &Axis::size);
  set_loops(command, axes.front(), columns);
  for (std::size_t loop = 0; loop + 1 < axes.size(); ++loop) {
    command.repeats[loop] = to_uint32(axes[loop + 1].size);
    for (std::size_t at = 0; at < kMatrices.size(); ++at)
      (command.*kMatrices[at]).repeat_strides[loop] = to_uint32(axes[loop + 1].strides[at]);
  }
  add(command, locations);
  return true;
}

void Routine::add_flat(Opcode opcode, std::int64_t words, const Locations& locations, float scalar) {
  add_loops(opcode, {{words, {1, 1, 1}}}, locations, scalar);
}

/// Folds a single loop into whole tiles, and a last short row.
void Routine::add_run(Command command, const Axis& axis, Locations locations) {
  Axis rows{axis.size / kTile, axis.strides};
  for (std::int64_t& stride : rows.strides) stride *= kTile;
  if (rows.size > 0) {
    set_loops(command, rows, {kTile, axis.strides});
    add(command, locations);
  }
  if (axis.size % kTile == 0) return;
  for (std::size_t at = 0; at < locations.size(); ++at) locations[at].word += rows.size * rows.strides[at];
  set_loops(command, {1, rows.strides}, {axis.size % kTile, axis.strides});
  add(command, locations);
}

}  // namespace lockstep::detail::inline libaccel::fpga
