// Runs a fused loop tile by tile, so that its intermediate values never leave the first-level cache.

#include <algorithm>

#include "cpu/halves.h"
#include "cpu/kernels.h"
#include "cpu/loop_program.h"
#include "cpu/parallel.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

bool accumulates(Role role) {
  return role == Role::sum || role == Role::moments || role == Role::accumulator;
}

bool follows_rows(Role role) {
  return role == Role::column_input || role == Role::gathered_input || accumulates(role);
}

/// A tile is several whole rows, or a piece of one. A strip is a series of tiles over the same columns; it
/// has accumulators of its own, and belongs to one thread.
class Tiling {
 public:
  struct Strip {
    std::int64_t first_column, columns, first_row, end_row;
  };

  Tiling(std::int64_t rows, std::int64_t columns, int threads)
      : rows_(rows),
        columns_(columns),
        tile_rows_(std::clamp<std::int64_t>(kTile / columns, 1, rows)),
        bands_(std::min(ceil_div(threads, ceil_div(columns, kTile)), ceil_div(rows, tile_rows_))) {}

  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  std::int64_t tile_rows() const { return tile_rows_; }
  /// The number of strips over the same columns. Such strips are consecutive.
  std::int64_t bands() const { return bands_; }
  std::int64_t strips() const { return ceil_div(columns_, kTile) * bands_; }

  Strip strip(std::int64_t index) const {
    if (bands_ == 1) return {index * kTile, std::min(kTile, columns_ - index * kTile), 0, rows_};
    const std::int64_t first_column = index / bands_ * kTile;
    const auto edge = [&](std::int64_t band) {
      return std::min(ceil_div(rows_, tile_rows_) * band / bands_ * tile_rows_, rows_);
    };
    return {first_column, std::min(kTile, columns_ - first_column), edge(index % bands_),
            edge(index % bands_ + 1)};
  }

 private:
  std::int64_t rows_, columns_, tile_rows_, bands_;
};

class Loop {
 public:
  Loop(LoopProgram program, const Dims& domain, int threads)
      : program_(std::move(program)),
        domain_(domain),
        parts_(threads_for(element_count(domain), threads)),
        tiling_(tiling_for(program_, domain, parts_)),
        registers_(parts_ * (program_.registers.size() + kRegisterGap)) {
    for (const RegisterUse& use : program_.registers) {
      slots_.push_back(accumulates(use.role) ? accumulators_++ : tiles_++);
    }
  }

  std::size_t scratch_bytes() const {
    return (parts_ * tiles_ + tiling_.strips() * accumulators_) * kTile * sizeof(float);
  }

  void operator()(const KernelArgs& args) {
    parallel_ranges(tiling_.strips(), parts_, [&](int part, std::int64_t begin, std::int64_t end) {
      Register* registers = &registers_[part * (program_.registers.size() + kRegisterGap)];
      prepare_thread(args, part, registers);
      for (std::int64_t strip = begin; strip < end; ++strip) run_strip(args, strip, registers);
    });
    for (std::size_t index = 0; index < program_.registers.size(); ++index) {
      const Role role = program_.registers[index].role;
      if (role == Role::sum) finish_sum(args, index);
      if (role == Role::moments) finish_moments(args, index);
    }
  }

 private:
  using Strip = Tiling::Strip;
  static constexpr std::size_t kRegisterGap = 8;  // keeps two threads' registers off one cache line

  static Tiling tiling_for(const LoopProgram& program, const Dims& domain, int parts) {
    const std::int64_t size = element_count(domain);
    const bool by_rows = std::ranges::any_of(program.registers, follows_rows, &RegisterUse::role);
    return by_rows ? Tiling(size / domain.back(), domain.back(), parts) : Tiling(1, size, parts);
  }

  float* accumulator(const KernelArgs& args, std::int64_t strip, std::size_t index) const {
    return reinterpret_cast<float*>(args.scratch) +
           (parts_ * tiles_ + strip * accumulators_ + slots_[index]) * kTile;
  }

  void prepare_thread(const KernelArgs& args, int part, Register* registers) const {
    for (std::size_t index = 0; index < program_.registers.size(); ++index) {
      const RegisterUse& use = program_.registers[index];
      if (accumulates(use.role)) continue;
      registers[index] = {reinterpret_cast<float*>(args.scratch) + (part * tiles_ + slots_[index]) * kTile};
      if (use.role == Role::scalar_input) {
        std::fill_n(registers[index].data,
                    std::min<std::size_t>(kWidestChunk, tiling_.rows() * tiling_.columns()),
                    args.inputs[use.argument].get<float>(0));
        registers[index].mask = 0;
      }
    }
  }

  void run_strip(const KernelArgs& args, std::int64_t strip_index, Register* registers) const {
    const Strip strip = tiling_.strip(strip_index);
    const std::span uses = program_.registers;
    for (std::size_t index = 0; index < uses.size(); ++index) {
      if (accumulates(uses[index].role)) registers[index].data = accumulator(args, strip_index, index);
      if (uses[index].role != Role::column_input) continue;
      const float* values = args.inputs[uses[index].argument].as<float>() + strip.first_column;
      for (std::int64_t row = 0; row < tiling_.tile_rows(); ++row) {
        std::copy_n(values, strip.columns, registers[index].data + row * strip.columns);
      }
    }
    for (std::int64_t row = strip.first_row; row < strip.end_row; row += tiling_.tile_rows()) {
      const std::int64_t rows = std::min(tiling_.tile_rows(), strip.end_row - row);
      const std::int64_t first = row * tiling_.columns() + strip.first_column;
      const auto count = static_cast<std::size_t>(rows * strip.columns);
      for (std::size_t index = 0; index < uses.size(); ++index) {
        const RegisterUse& use = uses[index];
        if (use.role == Role::half_input) {
          const View& input = args.inputs[use.argument];
          from_half(input.dtype, input.data + 2 * first, {registers[index].data, count});
        }
        if (use.role == Role::streamed_input)
          registers[index].data = args.inputs[use.argument].as<float>() + first;
        if (use.role == Role::streamed_output)
          registers[index].data = args.outputs[use.argument].as<float>() + first;
        if (use.role == Role::gathered_input) {
          gather(args.inputs[use.argument], use.strides, {strip.first_column, strip.columns, row, row + rows},
                 registers[index].data);
        }
      }
      const std::size_t next = tiling_.rows() == 1 ? kTile : rows * tiling_.columns();
      run_tile(program_.instructions, registers, {count, next, row == strip.first_row});
      for (std::size_t index = 0; index < uses.size(); ++index) {
        if (uses[index].role == Role::half_output || uses[index].role == Role::bool_output)
          store({registers[index].data, count}, args.outputs[uses[index].argument], first);
      }
    }
  }

  static void store(std::span<const float> tile, const View& output, std::int64_t first) {
    if (is_half(output.dtype)) return to_half(tile, output.dtype, output.data + 2 * first);
    std::ranges::transform(tile, output.as<bool>() + first, [](float x) { return x != 0; });
  }

  void gather(const View& input, const Strides& strides, const Strip& area, float* tile) const {
    const auto leading = std::span(domain_).first(domain_.size() - 1);
    with_stored_type(input.dtype, [&]<class T>(T) {
      for (std::int64_t row = area.first_row; row < area.end_row; ++row, tile += area.columns) {
        const T* from = input.as<T>() + strided_offset(row, leading, strides);
        if (strides[leading.size()] == 0) {
          std::fill_n(tile, area.columns, static_cast<float>(*from));
        } else {
          std::transform(from + area.first_column, from + area.first_column + area.columns, tile,
                         [](T x) { return static_cast<float>(x); });
        }
      }
    });
  }

  /// Calls `visit(values, columns, count)` for each accumulator row over the columns of strip `first`, where
  /// `count` rows went into it.
  void for_each_partial(const KernelArgs& args, std::size_t index, std::int64_t first,
                        const auto& visit) const {
    for (std::int64_t at = first; at < first + tiling_.bands(); ++at) {
      const Strip strip = tiling_.strip(at);
      const std::int64_t rows = strip.end_row - strip.first_row;
      for (std::int64_t row = 0; row < std::min(tiling_.tile_rows(), rows); ++row) {
        visit(accumulator(args, at, index) + row * strip.columns, strip.columns,
              static_cast<double>(ceil_div(rows - row, tiling_.tile_rows())));
      }
    }
  }

  void finish_sum(const KernelArgs& args, std::size_t index) const {
    auto* out = args.outputs[program_.registers[index].argument].as<float>();
    for (std::int64_t first = 0; first < tiling_.strips(); first += tiling_.bands()) {
      const Strip strip = tiling_.strip(first);
      std::array<double, kTile> totals;
      std::fill_n(totals.begin(), strip.columns, 0);
      for_each_partial(args, index, first, [&](const float* sums, std::int64_t columns, double /*count*/) {
        for (std::int64_t at = 0; at < columns; ++at) totals[at] += sums[at];
      });
      std::transform(totals.begin(), totals.begin() + strip.columns, out + strip.first_column,
                     convert<float, double>);
    }
  }

  // Moves every partial sum to the shift of the first one, in double precision.
  void finish_moments(const KernelArgs& args, std::size_t index) const {
    auto* mean = args.outputs[program_.registers[index].argument].as<float>();
    auto* variance = args.outputs[program_.registers[index].argument + 1].as<float>();
    const double share = 1 / static_cast<double>(tiling_.rows());
    for (std::int64_t first = 0; first < tiling_.strips(); first += tiling_.bands()) {
      const Strip strip = tiling_.strip(first);
      const float* origin = accumulator(args, first, index);
      std::array<double, kTile> sums;
      std::array<double, kTile> squares;
      std::fill_n(sums.begin(), strip.columns, 0);
      std::fill_n(squares.begin(), strip.columns, 0);
      for_each_partial(args, index, first, [&](const float* shift, std::int64_t columns, double count) {
        for (std::int64_t at = 0; at < columns; ++at) {
          const double gap = double{shift[at]} - origin[at];
          const double sum = shift[kTile + at];
          sums[at] += sum + count * gap;
          squares[at] += shift[2 * kTile + at] + gap * (2 * sum + count * gap);
        }
      });
      for (std::int64_t at = 0; at < strip.columns; ++at) {
        const double offset = sums[at] * share;
        mean[strip.first_column + at] = static_cast<float>(origin[at] + offset);
        variance[strip.first_column + at] =
            static_cast<float>(std::max(squares[at] * share - offset * offset, 0.0));
      }
    }
  }

  LoopProgram program_;
  Dims domain_;
  int parts_;
  Tiling tiling_;
  std::vector<Register> registers_;  ///< one set for each part
  std::vector<std::int64_t> slots_;  ///< each register's place among a part's tiles or a strip's accumulators
  std::int64_t tiles_ = 0, accumulators_ = 0;
};

}  // namespace

Step loop_step(const std::vector<NodePtr>& nodes, const Dims& domain, const std::set<ValueId>& read_elsewhere,
               int threads) {
  LoopProgram program = compile_loop(nodes, domain, read_elsewhere);
  Step step{.name = cat("loop ", domain),
            .implementation = cat("Highway ", simd_name()),
            .nodes = nodes,
            .inputs = program.inputs,
            .outputs = program.outputs,
            .in_place = program.in_place};
  Loop loop(std::move(program), domain, threads);
  step.scratch_bytes = loop.scratch_bytes();
  step.kernel = std::move(loop);
  return step;
}

}  // namespace lockstep::detail::inline libaccel::cpu
