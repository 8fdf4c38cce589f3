// Runs a fused loop tile by tile, so that its intermediate values stay in cache.

#include <algorithm>

#include "cpu/column_sums.h"
#include "cpu/halves.h"
#include "cpu/kernels.h"
#include "cpu/loop_program.h"
#include "cpu/loop_tiling.h"
#include "cpu/parallel.h"
#include "cpu/tile_runner.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::cpu {
namespace {

bool follows_rows(Role role) {
  return role == Role::column_input || role == Role::gathered_input || role == Role::row_input;
}

bool lies_in_tensor(Role role) {
  return role == Role::streamed_input || role == Role::streamed_output || role == Role::row_input ||
         role == Role::row_output;
}

/// A task sets up its registers, so it should have many tiles.
int tasks_for(std::int64_t elements, int parts) {
  constexpr std::int64_t kFewestElements = 64 * kTile, kMostForAPart = 16;
  return parts == 1 ? 1
                    : parts * static_cast<int>(std::clamp<std::int64_t>(elements / kFewestElements / parts, 1,
                                                                        kMostForAPart));
}

/// `sum` is one of the loop's sums over columns, if it has any.
Tiling tiling_for(const LoopProgram& program, const Dims& domain, const Node* sum, int tasks) {
  const std::int64_t size = element_count(domain);
  if (sum == nullptr && !program.needs_whole_rows &&
      std::ranges::none_of(program.registers, follows_rows, &RegisterUse::role))
    return {{1, size}, tasks};
  const Tiling::Area area{size / domain.back(), domain.back(), program.needs_whole_rows};
  if (sum == nullptr) return {area, tasks};
  const std::int64_t kept_axes = first_summed_axis(*sum).value_or(0);
  if (kept_axes == 0) return {area, SummedRows::of(*sum, domain.front()), area.rows / domain.front()};
  const std::int64_t entries = element_count(std::span(domain).first(kept_axes));
  return {area, SummedRows::apart(entries), area.rows / entries};
}

class Loop {
 public:
  Loop(LoopProgram program, const Dims& domain, const Node* sum, int threads)
      : program_(std::move(program)),
        domain_(domain),
        parts_(threads_for(element_count(domain), threads)),
        tasks_(tasks_for(element_count(domain), parts_)),
        tiling_(tiling_for(program_, domain, sum, tasks_)),
        runner_(program_, tiling_),
        shares_outputs_(sum != nullptr && first_summed_axis(*sum) > 0),
        first_floats_{0} {
    parts_ = static_cast<int>(std::min<std::int64_t>(parts_, tiling_.strips()));
    registers_.resize(parts_ * (program_.registers.size() + kRegisterGap));
    gathered_until_.resize(registers_.size());
    for (std::size_t index = 0; index < program_.registers.size(); ++index) {
      const Role role = program_.registers[index].role;
      first_floats_.push_back(first_floats_.back() + floats_of(role));
      first_planes_.push_back(planes_);
      planes_ += planes_of(role);
      if (role == Role::bool_output || (role == Role::half_output && !runner_.converts_halves())) {
        converted_.push_back(index);
      } else if (lies_in_tensor(role) || role == Role::gathered_input || role == Role::half_input ||
                 role == Role::half_output) {
        moving_.push_back(index);
      }
    }
  }

  std::size_t scratch_bytes() const {
    return (parts_ * part_floats() + planes_ * tiling_.bands() * tiling_.columns()) * sizeof(float);
  }

  void operator()(const KernelArgs& args) {
    const std::int64_t strips = tiling_.strips();
    const std::int64_t tasks = std::min<std::int64_t>(strips, tasks_);
    parallel_tasks(tasks, parts_, [&](int part, std::int64_t task) {
      const std::size_t own = part * (program_.registers.size() + kRegisterGap);
      Register* registers = &registers_[own];
      prepare_thread(args, part, registers);
      for (std::int64_t begin = strips * task / tasks, index = begin; index < strips * (task + 1) / tasks;
           ++index) {
        const Strip strip = tiling_.strip(index);
        if (index == begin || strip.first_row == 0) {
          load_columns(args, strip, registers);
          std::fill_n(&gathered_until_[own], program_.registers.size(), 0);
        }
        run_strip(args, strip, registers, &gathered_until_[own]);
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
  static constexpr std::size_t kRegisterGap = 16;  // keeps two threads' registers off one cache line

  static int planes_of(Role role) { return role == Role::sum ? 1 : role == Role::moments ? 2 : 0; }
  std::int64_t floats_of(Role role) const {
    if (lies_in_tensor(role)) return 0;
    const bool is_short = role == Role::row_temporary || role == Role::spread || role == Role::scalar_input;
    return is_short ? kTile : tiling_.tile_floats();
  }
  std::int64_t part_floats() const { return first_floats_.back(); }

  /// The results of all bands for a register: a row of sums for each, or one of means and one of variances.
  float* band_results(const KernelArgs& args, std::size_t index) const {
    return reinterpret_cast<float*>(args.scratch) + parts_ * part_floats() +
           first_planes_[index] * tiling_.bands() * tiling_.columns();
  }

  void prepare_thread(const KernelArgs& args, int part, Register* registers) const {
    for (std::size_t index = 0; index < program_.registers.size(); ++index) {
      const RegisterUse& use = program_.registers[index];
      registers[index] = {reinterpret_cast<float*>(args.scratch) + part * part_floats() +
                          first_floats_[index]};
      if (use.role == Role::spread && tiling_.tile_rows() == 1) registers[index].mask = 0;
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

  void run_strip(const KernelArgs& args, const Strip& strip, Register* registers,
                 std::int64_t* gathered_until) const {
    for (std::int64_t row = strip.first_row; row < strip.end_row; row += tiling_.tile_rows()) {
      const std::int64_t rows = std::min(tiling_.tile_rows(), strip.end_row - row);
      const std::int64_t first = row * tiling_.columns() + strip.first_column;
      const auto count = static_cast<std::size_t>(rows * strip.columns);
      for (const std::size_t index : moving_) {
        const RegisterUse& use = program_.registers[index];
        float*& data = registers[index].data;
        if (use.role == Role::streamed_input) {
          data = args.inputs[use.argument].as<float>() + first;
        } else if (use.role == Role::streamed_output) {
          data = args.outputs[use.argument].as<float>() + first;
        } else if (use.role == Role::half_input) {
          const View& input = args.inputs[use.argument];
          if (runner_.converts_halves()) {
            data = reinterpret_cast<float*>(input.data + 2 * first);
          } else {
            from_half(input.dtype, input.data + 2 * first, {data, count});
          }
        } else if (use.role == Role::half_output) {
          data = reinterpret_cast<float*>(args.outputs[use.argument].data + 2 * first);
        } else if (use.role == Role::row_input) {
          data = args.inputs[use.argument].as<float>() + row;
        } else if (use.role == Role::row_output) {
          data = args.outputs[use.argument].as<float>() + row;
        } else if (row + rows > gathered_until[index]) {
          gathered_until[index] = gather(args.inputs[use.argument], use,
                                         {strip.first_column, strip.columns, row, row + rows}, data);
        }
      }
      const auto next = static_cast<std::size_t>(tiling_.tile_step());
      runner_(registers, {count, static_cast<std::size_t>(rows), next, row == strip.first_row});
      for (const std::size_t index : converted_)
        store({registers[index].data, count}, args.outputs[program_.registers[index].argument], first);
    }
  }

  static void store(std::span<const float> tile, const View& output, std::int64_t first) {
    if (is_half(output.dtype)) return to_half(tile, output.dtype, output.data + 2 * first);
    std::ranges::transform(tile, output.as<bool>() + first, [](float x) { return x != 0; });
  }

  /// Returns the row up to which the tile also serves the tiles that follow.
  std::int64_t gather(const View& input, const RegisterUse& use, const Strip& area, float* tile) const {
    const auto leading = std::span(domain_).first(domain_.size() - 1);
    with_stored_type(input.dtype, [&]<class T>(T) {
      const T* from = nullptr;
      for (std::int64_t row = area.first_row, until = 0; row < area.end_row; ++row, tile += area.columns) {
        if (row >= until) {
          from = input.as<T>() + strided_offset(row, leading, use.strides);
          until = (row / use.period + 1) * use.period;
        }
        if (use.strides[leading.size()] == 0) {
          std::fill_n(tile, area.columns, static_cast<float>(*from));
        } else {
          std::transform(from + area.first_column, from + area.first_column + area.columns, tile,
                         [](T x) { return static_cast<float>(x); });
        }
      }
    });
    const bool is_whole = area.end_row - area.first_row == tiling_.tile_rows();
    return is_whole ? (area.first_row / use.period + 1) * use.period : 0;
  }

  void fold_strip(const KernelArgs& args, const Strip& strip, std::int64_t band,
                  const Register* registers) const {
    // A tile of more columns than this has one row.
    for (std::int64_t at = 0; at < strip.columns; at += kTile) {
      const BandTile tile{strip.end_row - strip.first_row, tiling_.tile_rows(),
                          std::min(kTile, strip.columns - at)};
      for (std::size_t index = 0; index < program_.registers.size(); ++index) {
        const Role role = program_.registers[index].role;
        const auto sums = [&](std::size_t which) { return registers[index + which].data + at; };
        float* const result =
            band_results(args, index) + band * planes_of(role) * tiling_.columns() + strip.first_column + at;
        if (role == Role::sum) fold_sums(tile, sums(0), result);
        if (role == Role::moments)
          fold_moments(tile, {sums(0), sums(1), sums(2)}, result, result + tiling_.columns());
      }
    }
  }

  void merge_all(const KernelArgs& args, RowRange columns) const {
    for (std::size_t index = 0; index < program_.registers.size(); ++index) {
      const RegisterUse& use = program_.registers[index];
      const int planes = planes_of(use.role);
      if (planes == 0) continue;
      float* bands = band_results(args, index) + columns.begin;
      const View* outputs = &args.outputs[use.argument];
      std::int64_t first = columns.begin;
      for (const SumOrder& order : tiling_.orders()) {
        merge_bands(order, {bands, tiling_.columns(), columns.size(), use.role == Role::moments});
        for (int plane = 0; plane < planes; ++plane)
          std::copy_n(bands + plane * tiling_.columns(), columns.size(), outputs[plane].as<float>() + first);
        bands += std::ssize(order) * planes * tiling_.columns();
        first += shares_outputs_ ? tiling_.columns() : 0;
        outputs += shares_outputs_ ? 0 : planes;
      }
    }
  }

  LoopProgram program_;
  Dims domain_;
  int parts_, tasks_;
  Tiling tiling_;
  TileRunner runner_;
  bool shares_outputs_;              ///< whether a sum's results are rows of one tensor, as those of images
  Dims first_floats_;                ///< by register, in a part's scratch memory
  std::vector<Register> registers_;  ///< one set for each part
  Dims gathered_until_;              ///< for each of `registers_`, see gather()
  std::vector<std::size_t> moving_,
      converted_;            ///< the registers to set before a tile, and to store after it
  Dims first_planes_;        ///< by register
  std::int64_t planes_ = 0;  ///< the rows that each band leaves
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
      std::ranges::find_if(nodes, [](const NodePtr& node) { return first_summed_axis(*node).has_value(); });
  Loop loop(std::move(program), domain, sum == nodes.end() ? nullptr : sum->get(), threads);
  step.scratch_bytes = loop.scratch_bytes();
  step.kernel = std::move(loop);
  return step;
}

}  // namespace lockstep::detail::inline libaccel::cpu
