#include "cpu/tile_runner.h"

#include <algorithm>

namespace lockstep::detail::inline libaccel::cpu {
namespace {

constexpr std::int64_t kFurthest = 1 << 24;  // for an address of 32 bits

bool is_worth_compiling(const LoopProgram& program, std::int64_t elements) {
  constexpr std::int64_t kFewest = 2048;
  const auto has_float16 = [](const auto& all, auto dtype) {
    return std::ranges::count(all, DType::float16, dtype) > 0;
  };
  return elements >= kFewest && ChainCode::is_available() && !has_float16(program.inputs, &Tensor::dtype) &&
         !has_float16(program.instructions, &Instruction::dtype);
}

Storage storage_of(Role role, std::int64_t tile_rows) {
  if (role == Role::scalar_input || (role == Role::spread && tile_rows == 1)) return Storage::scalar;
  if (role == Role::streamed_input || role == Role::streamed_output) return Storage::stream;
  return role == Role::half_input || role == Role::half_output ? Storage::bfloat16 : Storage::tile;
}

}  // namespace

TileRunner::TileRunner(const LoopProgram& program, const Tiling& tiling)
    : is_compiled_(is_worth_compiling(program, tiling.rows() * tiling.columns())) {
  std::vector<Storage> storage;
  storage.reserve(program.registers.size());
  for (const RegisterUse& use : program.registers)
    storage.push_back(storage_of(use.role, tiling.tile_rows()));
  for (std::span<const Instruction> left = program.instructions; !left.empty();) {
    const auto has_code = [&](const Instruction& instruction) {
      return is_compiled_ && ChainCode::takes(instruction);
    };
    const std::span own(left.begin(), std::ranges::find(left, !has_code(left.front()), has_code));
    left = left.subspan(own.size());
    Segment& segment = segments_.emplace_back();
    if (!has_code(own.front())) {
      segment.interpreted.assign(own.begin(), own.end());
      continue;
    }
    Chain chain{.instructions = own, .storage = storage, .ahead = std::min(tiling.tile_step(), kFurthest)};
    bool has_sums = false;
    for (std::size_t at = 0; at < own.size(); ++at) {
      const int out = own[at].out;
      const bool is_last = std::ranges::count(own.subspan(at + 1), out, &Instruction::out) == 0;
      chain.stores.push_back(program.registers[out].role != Role::temporary ||
                             (is_last && is_read(left, out)));
      has_sums |= own[at].kind == Instruction::Kind::sum || own[at].kind == Instruction::Kind::moments;
    }
    segment.code.emplace(chain);
    chain.starts_sums = true;
    if (has_sums) segment.first_code.emplace(chain);
  }
}

void TileRunner::operator()(const Register* registers, const TileRange& tile) const {
  for (const Segment& segment : segments_) {
    if (!segment.code) {
      run_tile(segment.interpreted, registers, tile);
    } else {
      (tile.first && segment.first_code ? *segment.first_code : *segment.code)(registers, tile);
    }
  }
}

}  // namespace lockstep::detail::inline libaccel::cpu
