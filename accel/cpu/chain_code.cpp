#include "cpu/chain_code.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <string_view>

#include "cpu/kernels.h"
#include "lockstep/detail/text.h"

#ifdef __x86_64__
#include <xbyak/xbyak.h>
#endif

namespace lockstep::detail::inline libaccel::cpu {

bool ChainCode::takes(const Instruction& instruction) {
  using enum Instruction::Kind;
  const Instruction::Kind kind = instruction.kind;
  return kind == sum || kind == moments || kind == round || (kind == map && is_cheap(instruction.primitive));
}

#ifdef __x86_64__
namespace {

enum Constant : std::uint8_t {
  one_bits,
  sign_bit,
  magnitude_bits,
  lowest_bit,
  half_step,
  quiet_bit,
  high_half
};
alignas(64) constexpr auto kConstants = [] {
  constexpr std::array kBits = {0x3F800000U, 0x80000000U, 0x7FFFFFFFU, 1U, 0x7FFFU, 0x400000U, 0xFFFF0000U};
  std::array<std::array<std::uint32_t, 16>, kBits.size()> vectors{};
  for (std::size_t at = 0; at < kBits.size(); ++at) vectors[at].fill(kBits[at]);
  return vectors;
}();

enum Predicate : std::uint8_t { if_equal = 0x00, if_unordered = 0x03, if_less = 0x11 };

/// Writes a loop over whole vectors, and then the same for the rest: under a mask with AVX-512, and element
/// by element with AVX2. The arguments are in rdi and rsi; rcx is the index, and r8 has the constants.
class ChainWriter : public Xbyak::CodeGenerator {
 public:
  ChainWriter(const Chain& chain, bool is_wide)
      : CodeGenerator(1024 + 768 * chain.instructions.size(), Xbyak::DontSetProtectRWE),
        is_wide_(is_wide),
        ahead_(chain.ahead),
        storage_(chain.storage) {
    const int lanes = is_wide ? 16 : 8;
    Xbyak::Label whole;
    Xbyak::Label rest;
    Xbyak::Label done;
    mov(r8, reinterpret_cast<std::uintptr_t>(kConstants.data()));
    vxorps(vector(kZero), vector(kZero), vector(kZero));
    const std::array saved = {rbx, rbp, r12, r13, r14, r15};
    for (const Xbyak::Reg64& own : saved) push(own);
    load_addresses(chain, {rdx, r10, r11, rbx, rbp, r12, r13, r14, r15});
    xor_(ecx, ecx);
    mov(r9, rsi);
    and_(r9, -lanes);
    jz(rest, T_NEAR);
    align(32);
    L(whole);
    write_body(chain);
    add(rcx, lanes);
    cmp(rcx, r9);
    jb(whole, T_NEAR);

    L(rest);
    is_rest_ = true;
    cmp(rcx, rsi);
    jae(done, T_NEAR);
    if (is_wide) {
      sub(rsi, rcx);
      mov(eax, -1);
      bzhi(eax, eax, esi);
      kmovw(k2, eax);
    }
    write_body(chain);
    if (!is_wide) {
      inc(rcx);
      jmp(rest, T_NEAR);
    }
    L(done);
    for (const Xbyak::Reg64& own : std::views::reverse(saved)) pop(own);
    vzeroupper();
    ret();
    setProtectModeRE();
  }

 private:
  using Vector = Xbyak::Ymm;
  // The first three of the processor's registers take operands from memory, and those after kZero hold
  // values.
  static constexpr int kSpare = 3, kMask = 4, kZero = 5;

  Vector vector(int index) const { return is_wide_ ? Xbyak::Zmm(index) : Xbyak::Ymm(index); }
  Xbyak::Address constant(Constant which) const { return ptr[r8 + which * sizeof(kConstants[0])]; }

  void load_addresses(const Chain& chain, std::vector<Xbyak::Reg64> unused) {
    std::set<int> computed;
    const auto load = [&](int index) {
      if (unused.empty() || computed.contains(index) || !addresses_.emplace(index, unused.back()).second)
        return;
      mov(unused.back(), ptr[rdi + index * sizeof(Register)]);
      unused.pop_back();
    };
    for (std::size_t at = 0; at < chain.instructions.size(); ++at) {
      const Instruction& instruction = chain.instructions[at];
      for (const int index : {instruction.a, instruction.b, instruction.c}) load(index);
      if (chain.stores[at]) load(instruction.out);
      computed.insert(instruction.out);
    }
  }

  void write_body(const Chain& chain) {
    held_.clear();
    prefetched_.clear();
    for (std::size_t at = 0; at < chain.instructions.size(); ++at) {
      const Instruction& instruction = chain.instructions[at];
      const bool copies = instruction.kind == Instruction::Kind::map &&
                          instruction.primitive == Primitive::copy && instruction.dtype != DType::bfloat16;
      const Vector a = operand(instruction.a, copies ? free_vector().value_or(0) : 0);
      const Vector b = instruction.b == instruction.a ? a : operand(instruction.b, 1);
      const Vector c = instruction.c == instruction.a ? a : operand(instruction.c, 2);
      const std::span later = chain.instructions.subspan(at + 1);
      std::erase_if(held_, [&](const auto& held) {
        return held.first == instruction.out || !is_read(later, held.first);
      });
      if (instruction.kind == Instruction::Kind::sum) {
        add_to(instruction.out, a, chain.starts_sums);
      } else if (instruction.kind == Instruction::Kind::moments) {
        add_to_moments(instruction.out, a, chain.starts_sums);
      } else if (storage_[instruction.out] == Storage::bfloat16 &&
                 instruction.kind == Instruction::Kind::map && converts()) {
        store(instruction.out, a);
      } else {
        const Vector result = copies ? a : vector(free_vector().value_or(0));
        if (!copies) compute(instruction, result, a, b, c);
        const bool is_held = result.getIdx() > kZero;
        if (is_held) held_[instruction.out] = result.getIdx();
        if (chain.stores[at] || !is_held) store(instruction.out, result);
      }
    }
  }

  /// Whether one instruction rounds to bfloat16.
  bool converts() const { return is_wide_ && has_bfloat16(); }

  std::optional<int> free_vector() const {
    for (int index = kZero + 1; index < (is_wide_ ? 32 : 16); ++index) {
      if (std::ranges::none_of(held_, [&](const auto& held) { return held.second == index; })) return index;
    }
    return std::nullopt;
  }

  Xbyak::Address place(int index) {
    const Storage storage = storage_[index];
    const Xbyak::Reg64 start = addresses_.contains(index) ? addresses_.at(index) : rax;
    if (!addresses_.contains(index)) mov(rax, ptr[rdi + index * sizeof(Register)]);
    if (storage == Storage::scalar) return ptr[start];
    const int width = storage == Storage::bfloat16 ? 2 : 4;
    // The processor's own prefetching falls behind, because each stream is read in bursts.
    if (storage != Storage::tile && !is_rest_ && prefetched_.insert(index).second)
      prefetcht0(ptr[start + rcx * width + ahead_ * width]);
    return ptr[start + rcx * width];
  }

  Vector operand(int index, int scratch) {
    if (const auto held = held_.find(index); held != held_.end()) return vector(held->second);
    const Vector to = vector(scratch);
    const Vector masked = is_rest_ && is_wide_ ? to | k2 | T_z : to;
    const Xbyak::Address from = place(index);
    const bool is_single = is_rest_ && !is_wide_;
    if (storage_[index] == Storage::bfloat16) {
      is_single ? vpbroadcastw(to, from) : vpmovzxwd(masked, from);
      vpslld(to, to, 16);
    } else {
      is_single ? vbroadcastss(to, from) : vmovups(masked, from);
    }
    return to;
  }

  void store(int index, const Vector& value) {
    const Xbyak::Address whole = place(index);
    const Xbyak::Address to = is_rest_ && is_wide_ ? whole | k2 : whole;
    const bool is_half = storage_[index] == Storage::bfloat16;
    if (is_rest_ && !is_wide_) {
      const Xbyak::Xmm lowest(value.getIdx());
      return is_half ? vpextrw(to, lowest, 1) : vmovss(to, lowest);
    }
    if (!is_half) return vmovups(to, value);
    if (converts()) {
      vcvtneps2bf16(Xbyak::Ymm(kSpare), value);
      return vmovdqu16(to, Xbyak::Ymm(kSpare));
    }
    const Vector bits = vector(kSpare);
    vpsrld(bits, value, 16);
    if (is_wide_) return vpmovdw(to, bits);
    vpackusdw(bits, bits, bits);
    vpermq(bits, bits, 0b1000);
    vmovdqu(to, Xbyak::Xmm(kSpare));
  }

  /// result = predicate(left, right) ? chosen : other
  void choose(const Vector& result, Predicate predicate, const Vector& left, const Vector& right,
              const Xbyak::Operand& chosen, const Vector& other) {
    if (is_wide_) {
      vcmpps(k1, left, right, predicate);
      vblendmps(result | k1, other, chosen);
    } else {
      vcmpps(vector(kMask), left, right, predicate);
      vblendvps(result, other, chosen, vector(kMask));
    }
  }

  void compute(const Instruction& instruction, const Vector& result, const Vector& a, const Vector& b,
               const Vector& c) {
    const Vector spare = vector(kSpare);
    const Primitive primitive = instruction.primitive;
    switch (primitive) {
      case Primitive::copy: return round(result, a);
      case Primitive::negate: return vxorps(result, a, constant(sign_bit));
      case Primitive::abs: return vandps(result, a, constant(magnitude_bits));
      case Primitive::sqrt: return vsqrtps(result, a);
      case Primitive::add: return vaddps(result, a, b);
      case Primitive::subtract: return vsubps(result, a, b);
      case Primitive::multiply: return vmulps(result, a, b);
      case Primitive::divide: return vdivps(result, a, b);
      case Primitive::less: return choose(result, if_less, a, b, constant(one_bits), vector(kZero));
      case Primitive::equal: return choose(result, if_equal, a, b, constant(one_bits), vector(kZero));
      case Primitive::select: return choose(result, if_equal, a, vector(kZero), c, b);
      case Primitive::maximum:
      case Primitive::minimum:  // the instructions pass on a NaN only in their second operand
        primitive == Primitive::maximum ? vmaxps(spare, a, b) : vminps(spare, a, b);
        return choose(result, if_unordered, a, a, a, spare);
      default: fail("a chain has no code for primitive ", static_cast<int>(primitive));
    }
  }

  /// As rounded_to_bfloat16().
  void round(const Vector& result, const Vector& x) {
    const Vector rounded = vector(kSpare);
    if (converts()) {
      vcvtneps2bf16(Xbyak::Ymm(kSpare), x);
      vpmovzxwd(result, Xbyak::Ymm(kSpare));
      return vpslld(result, result, 16);
    }
    vpsrld(rounded, x, 16);
    vandps(rounded, rounded, constant(lowest_bit));
    vpaddd(rounded, rounded, constant(half_step));
    vpaddd(rounded, rounded, x);
    vandps(vector(1), x, constant(sign_bit));
    choose(rounded, if_equal, x, vector(kZero), vector(1), rounded);
    vorps(vector(1), x, constant(quiet_bit));
    choose(result, if_unordered, x, x, vector(1), rounded);
    vandps(result, result, constant(high_half));
  }

  void add_to(int sum, const Vector& x, bool starts) {
    if (!starts) vaddps(vector(2), operand(sum, 2), x);
    store(sum, starts ? x : vector(2));
  }

  void add_to_moments(int shift, const Vector& x, bool starts) {
    const Vector gap = vector(1);
    if (starts) store(shift, x);
    vsubps(gap, x, starts ? x : operand(shift, 1));
    add_to(shift + 1, gap, starts);
    if (!starts) vfmadd231ps(operand(shift + 2, 2), gap, gap);
    store(shift + 2, starts ? gap : vector(2));
  }

  bool is_wide_, is_rest_ = false;
  std::int64_t ahead_;
  std::span<const Storage> storage_;
  std::map<int, Xbyak::Reg64> addresses_;  ///< of the first registers that the chain finds in memory
  std::map<int, int> held_;                ///< from a loop's register to the processor's
  std::set<int> prefetched_;
};

}  // namespace

bool ChainCode::is_available() {
  const std::string_view set = simd_name();
  return set == "AVX2" || set == "AVX3";
}

ChainCode::ChainCode(const Chain& chain) {
  const auto writer = std::make_shared<const ChainWriter>(chain, std::string_view(simd_name()) == "AVX3");
  function_ = writer->getCode<decltype(function_)>();
  memory_ = writer;
}
#else
bool ChainCode::is_available() { return false; }
ChainCode::ChainCode(const Chain& /*chain*/) { fail("loops have machine code only on x86-64"); }
#endif

}  // namespace lockstep::detail::inline libaccel::cpu
