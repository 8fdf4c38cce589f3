// Runs a fused loop tile by tile, so that its intermediate values never leave the first-level cache.

#include <algorithm>

#include "cpu/column_sums.h"
#include "cpu/halves.h"
#include "cpu/kernels.h"
#include "cpu/loop_program.h"
#include "cpu/parallel.h"
#include "lockstep/detail/ops/batch_sum.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

bool accumulates(Role role) {
  return role == Role::sum || role == Role::moments || role == Role::accumulator;
}

bool follows_rows(Role role) {
  return role == Role::column_input || role == Role::gathered_input || accumulates(role);
}

/// A tile is several whole rows, or a piece of one. A strip is a series of tiles over one band of rows and
/// the same columns. It has accumulators of its own, and belongs to one thread.
class Tiling {
 public:
  struct Strip {
    std::int64_t first_column, columns, first_row, end_row;
  };

  /// Bands for sums, which fix their order.
  Tiling(std::int64_t rows, std::int64_t columns, const SummedRows& summed, std::int64_t summed_rows)
      : rows_(rows), columns_(columns), tile_rows_(std::max<std::int64_t>(kTile / columns, 1)) {
    constexpr std::int64_t kBandTiles = 64;
    for (std::size_t result = 0; result < summed.results.size(); ++result) {
      orders_.push_back(summed.order(result, {rows / summed_rows, kBandTiles * tile_rows_, tile_rows_}));
      for (const Addend& band : orders_.back()) bands_.push_back(band.range);
    }
  }
  /// Bands for a loop without sums, as many as the threads need.
  Tiling(std::int64_t rows, std::int64_t columns, int threads)
      : rows_(rows), columns_(columns), tile_rows_(std::max<std::int64_t>(kTile / columns, 1)) {
    const std::int64_t tiles = ceil_div(rows, tile_rows_);
    const std::int64_t count = std::min(ceil_div(threads, ceil_div(columns, kTile)), tiles);
    const auto edge = [&](std::int64_t band) { return std::min(tiles * band / count * tile_rows_, rows); };
    for (std::int64_t band = 0; band < count; ++band) bands_.push_back({edge(band), edge(band + 1)});
  }

  std::int64_t rows() const { return rows_; }
  std::int64_t columns() const { return columns_; }
  std::int64_t tile_rows() const { return tile_rows_; }
  std::int64_t bands() const { return std::ssize(bands_); }
  /// The bands of each of a sum's results.
  const std::vector<SumOrder>& orders() const { return orders_; }
  /// Strips over the same columns are consecutive.
  std::int64_t strips() const { return ceil_div(columns_, kTile) * bands(); }

  Strip strip(std::int64_t index) const {
    const std::int64_t first_column = (bands() == 1 ? index : index / bands()) * kTile;
    const RowRange band = bands_[bands() == 1 ? 0 : index % bands()];
    return {first_column, std::min(kTile, columns_ - first_column), band.begin, band.end};
  }

 private:
  std::int64_t rows_, columns_, tile_rows_;
  std::vector<RowRange> bands_;
  std::vector<SumOrder> orders_;
};

class Loop {
 public:
  Loop(LoopProgram program, const Dims& domain, const SummedRows& summed, int threads)
      : program_(std::move(program)),
        domain_(domain),
        parts_(threads_for(element_count(domain), threads)),
        tiling_(tiling_for(program_, domain, summed, parts_)),
        registers_(parts_ * (program_.registers.size() + kRegisterGap)) {
    for (const RegisterUse& use : program_.registers) {
      first_planes_.push_back(planes_);
      planes_ += planes_of(use.role);
    }
  }

  std::size_t scratch_bytes() const {
    return (parts_ * part_floats() + planes_ * tiling_.bands() * tiling_.columns()) * sizeof(float);
  }

  void operator()(const KernelArgs& args) {
    parallel_ranges(tiling_.strips(), parts_, [&](int part, std::int64_t begin, std::int64_t end) {
      Register* registers = &registers_[part * (program_.registers.size() + kRegisterGap)];
      prepare_thread(args, part, registers);
      for (std::int64_t index = begin; index < end; ++index) {
        const Strip strip = tiling_.strip(index);
        if (index == begin || strip.first_row == 0) load_columns(args, strip, registers);
        run_strip(args, strip, registers);
        if (planes_ > 0) fold_strip(args, strip, index % tiling_.bands(), registers);
      }
    });
    if (planes_ == 0) return;
    // A merge is quick, so it takes many to be worth sharing.
    const int parts = threads_for(planes_ * tiling_.bands() * tiling_.columns() / 16, parts_);
    parallel_ranges(tiling_.columns(), parts, [&](int /*part*/, std::int64_t begin, std::int64_t end) {
      merge_all(args, {begin, end});
    });
  }

 private:
  using Strip = Tiling::Strip;
  static constexpr std::size_t kRegisterGap = 8;  // keeps two threads' registers off one cache line

  static Tiling tiling_for(const LoopProgram& program, const Dims& domain, const SummedRows& summed,
                           int parts) {
    const std::int64_t size = element_count(domain);
    if (std::ranges::none_of(program.registers, follows_rows, &RegisterUse::role)) return {1, size, parts};
    if (std::ranges::none_of(program.registers, accumulates, &RegisterUse::role))
      return {size / domain.back(), domain.back(), parts};
    return {size / domain.back(), domain.back(), summed, domain.front()};
  }

  static int planes_of(Role role) { return role == Role::sum ? 1 : role == Role::moments ? 2 : 0; }
  std::int64_t part_floats() const { return std::ssize(program_.registers) * kTile; }

  /// The results of all bands for a register: a row of sums for each, or one of means and one of variances.
  float* band_results(const KernelArgs& args, std::size_t index) const {
    return reinterpret_cast<float*>(args.scratch) + parts_ * part_floats() +
           first_planes_[index] * tiling_.bands() * tiling_.columns();
  }

  void prepare_thread(const KernelArgs& args, int part, Register* registers) const {
    for (std::size_t index = 0; index < program_.registers.size(); ++index) {
      const RegisterUse& use = program_.registers[index];
      registers[index] = {reinterpret_cast<float*>(args.scratch) + part * part_floats() + index * kTile};
      if (use.role == Role::scalar_input) {
        std::fill_n(registers[index].data,
                    std::min<std::size_t>(kWidestChunk, tiling_.rows() * tiling_.columns()),
                    args.inputs[use.argument].get<float>(0));
        registers[index].mask = 0;
      }
    }
  }

  void load_columns(const KernelArgs& args, const Strip& strip, const Register* registers) const {
    for (std::size_t index = 0; index < program_.registers.size(); ++index) {
      const RegisterUse& use = program_.registers[index];
      if (use.role != Role::column_input) continue;
      const float* values = args.inputs[use.argument].as<float>() + strip.first_column;
      for (std::int64_t row = 0; row < std::min(tiling_.tile_rows(), tiling_.rows()); ++row)
        std::copy_n(values, strip.columns, registers[index].data + row * strip.columns);
    }
  }

  void run_strip(const KernelArgs& args, const Strip& strip, Register* registers) const {
    const std::span uses = program_.registers;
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

  void fold_strip(const KernelArgs& args, const Strip& strip, std::int64_t band,
                  const Register* registers) const {
    const BandTile tile{strip.end_row - strip.first_row, tiling_.tile_rows(), strip.columns};
    for (std::size_t index = 0; index < program_.registers.size(); ++index) {
      const Role role = program_.registers[index].role;
      float* const result =
          band_results(args, index) + band * planes_of(role) * tiling_.columns() + strip.first_column;
      if (role == Role::sum) fold_sums(tile, registers[index].data, result);
      if (role == Role::moments)
        fold_moments(tile, {registers[index].data, registers[index + 1].data, registers[index + 2].data},
                     result, result + tiling_.columns());
    }
  }

  void merge_all(const KernelArgs& args, RowRange columns) const {
    for (std::size_t index = 0; index < program_.registers.size(); ++index) {
      const RegisterUse& use = program_.registers[index];
      const int planes = planes_of(use.role);
      if (planes == 0) continue;
      float* bands = band_results(args, index) + columns.begin;
      const View* output = &args.outputs[use.argument];
      for (const SumOrder& order : tiling_.orders()) {
        merge_bands(order, {bands, tiling_.columns(), columns.size(), use.role == Role::moments});
        for (int plane = 0; plane < planes; ++plane)
          std::copy_n(bands + plane * tiling_.columns(), columns.size(),
                      (output++)->as<float>() + columns.begin);
        bands += std::ssize(order) * planes * tiling_.columns();
      }
    }
  }

  LoopProgram program_;
  Dims domain_;
  int parts_;
  Tiling tiling_;
  std::vector<Register> registers_;  ///< one set for each part
  Dims first_planes_;                ///< by register
  std::int64_t planes_ = 0;          ///< the rows that each band leaves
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
  const auto sum =
      std::ranges::find_if(nodes, [](const NodePtr& node) { return node->op_as<BatchSum>() != nullptr; });
  Loop loop(std::move(program), domain,
            SummedRows::of(sum == nodes.end() ? *nodes.front() : **sum, domain.empty() ? 1 : domain.front()),
            threads);
  step.scratch_bytes = loop.scratch_bytes();
  step.kernel = std::move(loop);
  return step;
}

}  // namespace lockstep::detail::inline libaccel::cpu
