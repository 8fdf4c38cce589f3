// The RTL against the plain model, bit for bit, at two array sizes. The simulator checks the AXI rules
// meanwhile.

#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "accel/fpga/model.h"
#include "fpga/driver.h"
#include "fpga/simulation.h"
#include "lockstep/detail/text.h"

namespace lockstep::test {
namespace {

using namespace detail::fpga;
using detail::cat;

/// Zeros, subnormals, the ends of the normal range, neighbours of 1 and of half its last place, infinities,
/// NaNs.
constexpr std::array<std::uint32_t, 20> kEdges = {0,          1,          0x007fffff, 0x00800000, 0x00800001,
                                                  0x00ffffff, 0x33000000, 0x33800000, 0x33800001, 0x3f000000,
                                                  0x3f7ffffe, 0x3f7fffff, 0x3f800000, 0x3f800001, 0x3fc00000,
                                                  0x73000000, 0x7f7fffff, 0x7f800000, 0x7f800001, 0x7fc12345};

/// Commands, and the memory that they work on.
class Scene {
 public:
  explicit Scene(std::uint32_t seed) : random_(seed) {}

  std::uint32_t below(std::uint32_t limit) { return random_() % limit; }

  /// Mostly small, but often just around a side of the array or of a tile, or over two tiles.
  std::uint32_t size() {
    constexpr std::array<std::uint32_t, 9> kBorders = {1, 4, 8, 9, 16, 63, 64, 65, 129};
    return below(2) == 0 ? kBorders[below(kBorders.size())] : 1 + below(24);
  }

  /// Digits that are random or mostly zero, which makes ties. One word in `rarity` is an edge.
  std::uint32_t number(std::uint32_t lowest_exponent, std::uint32_t exponents, std::uint32_t rarity) {
    const std::uint32_t sign = below(2) << 31;
    if (below(rarity) == 0) return sign | kEdges[below(kEdges.size())];
    const std::uint32_t dropped = below(2) * below(24);
    return sign | (lowest_exponent + below(exponents)) << 23 | below(1 << 23) >> dropped << dropped;
  }

  /// At any alignment, with gaps between its rows and repeats.
  Matrix matrix(const Command& command, std::uint32_t rows, std::uint32_t columns, std::uint32_t layout) {
    if ((layout & kOneRow) != 0) rows = 1;
    if ((layout & kOneColumn) != 0) columns = 1;
    if ((layout & kTransposed) != 0) std::swap(rows, columns);
    Matrix matrix{.address = 4 * (memory.size() + below(20)),
                  .stride = columns + below(2) * below(9),
                  .layout = layout};
    matrix.repeat_strides[0] = rows * matrix.stride + below(5);
    matrix.repeat_strides[1] = command.repeats[0] * matrix.repeat_strides[0] + below(5);
    const std::size_t end = matrix.address / 4 + command.repeats[1] * matrix.repeat_strides[1];
    while (memory.size() < end) memory.push_back(number(120, 12, 12 * command.k));
    return matrix;
  }

  void add_random(Opcode opcode) {
    Command command{.opcode = opcode, .m = opcode == Opcode::sum ? 1 : size(), .n = size()};
    command.scalar = below(3) == 0 ? 0 : std::bit_cast<float>(number(124, 4, 10));
    if (reduces(opcode)) {
      command.k = size();
      command.accumulate = below(2) == 0;
    }
    if (command.m * command.n * command.k < 20'000) command.repeats = {1 + below(3), 1 + below(2)};
    const auto layout = [&] { return opcode == Opcode::gemm ? below(2) : below(2) * below(8); };
    command.a = matrix(command, command.m, reduces(opcode) ? command.k : command.n, layout());
    command.b = matrix(command, reduces(opcode) ? command.k : command.m, command.n, layout());
    const bool in_place = !reduces(opcode) && command.a.layout == 0 && below(2) == 0;
    command.c = in_place ? command.a : matrix(command, command.m, command.n, 0);
    commands.push_back(command);
    // The next one reads what this one wrote, so it must wait for it.
    if (below(2) == 0) return;
    Command next{
        .opcode = Opcode::copy, .m = command.m, .n = command.n, .repeats = command.repeats, .a = command.c};
    next.c = matrix(next, next.m, next.n, 0);
    commands.push_back(next);
  }

  /// The operation on each pair of the numbers: an outer product, for a gemm.
  void add_table(Opcode opcode, const Words& numbers, float scalar = 0) {
    const auto count = static_cast<std::uint32_t>(numbers.size());
    const bool gemm = opcode == Opcode::gemm;
    Command command{.opcode = opcode, .accumulate = gemm, .scalar = scalar, .m = count, .n = count};
    command.a = {.address = 4 * memory.size(), .stride = 1, .layout = gemm ? 0 : kOneColumn};
    command.b = {.address = 4 * memory.size(), .layout = gemm ? 0 : kOneRow};
    memory.insert(memory.end(), numbers.begin(), numbers.end());
    command.c = matrix(command, count, count, 0);
    commands.push_back(command);
  }

  Words memory;
  std::vector<Command> commands;

 private:
  std::mt19937 random_;
};

class Rtl : public testing::TestWithParam<const char*> {
 protected:
  /// Compares all of memory, so that a stray write shows too.
  static Counters expect_model(const Scene& scene, const SimulationOptions& options) {
    Driver driver("the simulator", simulate(GetParam(), options));
    std::byte* const device = driver.allocate(4 * scene.memory.size());
    driver.upload(std::as_bytes(std::span(scene.memory)), device);
    Words expected = scene.memory;
    for (const Command& command : scene.commands) {
      driver.submit(command, {device, device, device});
      run_model(command, expected);
    }
    Words found(expected.size());
    driver.download(device, std::as_writable_bytes(std::span(found)));
    const auto [ours, theirs] = std::ranges::mismatch(found, expected);
    EXPECT_TRUE(ours == found.end()) << "word " << ours - found.begin() << " is " << std::hex << *ours
                                     << ", expected " << *theirs;
    return driver.counters();
  }

  static SimulationOptions weather(std::uint32_t seed) {
    return {.latency = static_cast<int>(seed * 7 % 50),
            .stalls = std::array{0.0, 0.1, 0.6}[seed % 3],
            .seed = seed};
  }
};

TEST_P(Rtl, ProductsAreBitExact) {
  for (std::uint32_t seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(cat("seed ", seed));
    Scene scene(seed);
    std::uint64_t products = 0;
    for (int count = 0; count < 6; ++count) scene.add_random(Opcode::gemm);
    for (const Command& c : scene.commands) {
      if (c.opcode == Opcode::gemm) products += std::uint64_t{c.m} * c.n * c.k * c.repeats[0] * c.repeats[1];
    }
    EXPECT_EQ(expect_model(scene, weather(seed)).gemm_products, products);
  }
}

TEST_P(Rtl, MixedListsAreBitExact) {
  for (std::uint32_t seed = 100; seed < 118; ++seed) {
    SCOPED_TRACE(cat("seed ", seed));
    Scene scene(seed);
    for (int count = 0; count < 12; ++count) scene.add_random(static_cast<Opcode>(1 + scene.below(9)));
    expect_model(scene, weather(seed));
  }
}

TEST_P(Rtl, EveryPairOfEdgesIsBitExact) {
  Words edges(kEdges.begin(), kEdges.end());
  for (const std::uint32_t edge : kEdges) edges.push_back(edge | 1U << 31);
  Scene scene(1);
  for (const Opcode opcode : {Opcode::gemm, Opcode::copy, Opcode::add, Opcode::subtract, Opcode::multiply})
    scene.add_table(opcode, edges);
  for (const Opcode opcode : {Opcode::leaky_relu, Opcode::leaky_relu_gradient}) {
    for (const float slope : {0.0F, 0.2F}) scene.add_table(opcode, edges, slope);
  }
  expect_model(scene, {});
}

TEST_P(Rtl, RoundsAsTheHostDoesOverTheWholeRange) {
  // Near 1; where sums and products underflow; where they overflow; and anywhere.
  constexpr std::array<std::pair<std::uint32_t, std::uint32_t>, 7> kExponents = {
      {{126, 3}, {112, 30}, {0, 26}, {62, 4}, {189, 4}, {250, 5}, {0, 256}}};
  Scene scene(2);
  for (const auto& [lowest, count] : kExponents) {
    Words numbers(128);
    for (std::uint32_t& number : numbers) number = scene.number(lowest, count, 50);
    for (const Opcode opcode : {Opcode::gemm, Opcode::add, Opcode::multiply})
      scene.add_table(opcode, numbers);
  }
  expect_model(scene, {});
}

TEST_P(Rtl, LoadsAndStoresHideBehindALargeProduct) {
  Scene scene(3);
  Command command{.opcode = Opcode::gemm, .m = 128, .n = 128, .k = 128};
  command.a = scene.matrix(command, command.m, command.k, kTransposed);
  command.b = scene.matrix(command, command.k, command.n, 0);
  command.c = scene.matrix(command, command.m, command.n, 0);
  scene.commands = {command};
  const Counters counters = expect_model(scene, {});
  // Without double buffers it would be below 0.85 on a small array, and 0.75 on the default one.
  EXPECT_GT(counters.utilisation(), counters.array_size <= 8 ? 0.9 : 0.75);
  EXPECT_LT(counters.utilisation(), 1);
  EXPECT_EQ(counters.cycles, counters.gemm_cycles + 1);
}

INSTANTIATE_TEST_SUITE_P(Fpga, Rtl, testing::Values(SIMULATOR, SMALL_SIMULATOR),
                         [](const auto& size) { return size.index == 0 ? "Default" : "Small"; });

}  // namespace
}  // namespace lockstep::test
