#include "fpga/driver.h"

#include <algorithm>
#include <bit>

#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::fpga {
namespace {

/// The kernel reads whole bus words, of up to this size.
constexpr std::size_t kWidestBus = 64;

std::size_t padded(std::size_t bytes) {
  return (std::max<std::size_t>(bytes, 1) + kWidestBus - 1) & -kWidestBus;
}

/// The bytes from the matrix's first word to the end of its last.
std::size_t span_of(const Command& command, const Matrix& matrix, std::size_t rows, std::size_t columns) {
  if ((matrix.layout & kOneRow) != 0) rows = 1;
  if ((matrix.layout & kOneColumn) != 0) columns = 1;
  if ((matrix.layout & kTransposed) != 0) std::swap(rows, columns);
  std::size_t words = (rows - 1) * matrix.stride + columns;
  for (const int loop : {0, 1}) words += std::size_t{command.repeats[loop] - 1} * matrix.repeat_strides[loop];
  return words * sizeof(float);
}

std::string_view cause_of(std::uint32_t faults) {
  if ((faults & kBusError) != 0) return "its memory answered with an error";
  if ((faults & kBadVersion) != 0) return "it was built from another version of Lockstep's RTL";
  return "the command is malformed";
}

}  // namespace

double Counters::utilisation() const {
  const double capacity = static_cast<double>(gemm_cycles) * array_size * array_size;
  return capacity > 0 ? static_cast<double>(gemm_products) / capacity : 0;
}

Driver::Driver(std::string name, std::unique_ptr<Transport> transport)
    : name_(std::move(name)),
      transport_(std::move(transport)),
      list_(new_memory(kQueueLength * sizeof(Command))) {
  queue_.reserve(kQueueLength);
  counters_.array_size = transport_->read_register(offset_of(Register::array_size));
}

std::byte* Driver::allocate(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  finish();  // which frees what was released
  const std::uintptr_t pointer = next_pointer_;
  blocks_.emplace(pointer, Block{new_memory(bytes), bytes});
  next_pointer_ += padded(bytes) + kWidestBus;
  return std::bit_cast<std::byte*>(pointer);
}

void Driver::release(std::byte* memory) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto block = blocks_.find(std::bit_cast<std::uintptr_t>(memory));
  if (block == blocks_.end()) return;
  block->second.released = true;
  if (queue_.empty()) blocks_.erase(block);
}

void Driver::upload(std::span<const std::byte> host, std::byte* device) {
  if (host.empty()) return;
  const std::scoped_lock lock(mutex_);
  finish();
  const Place place = locate(device, host.size());
  place.memory.write(place.offset, host);
}

void Driver::download(const std::byte* device, std::span<std::byte> host) {
  if (host.empty()) return;
  const std::scoped_lock lock(mutex_);
  finish();
  const Place place = locate(device, host.size());
  place.memory.read(place.offset, host);
}

void Driver::submit(Command command, const Operands& operands) {
  if (command.m == 0 || command.n == 0 || command.repeats[0] == 0 || command.repeats[1] == 0) return;
  if (reduces(command.opcode) && command.k == 0) {
    if (command.accumulate) return;
    command = {
        .opcode = Opcode::fill, .m = command.m, .n = command.n, .repeats = command.repeats, .c = command.c};
  }
  const std::scoped_lock lock(mutex_);
  if (failure_ || queue_.size() == kQueueLength) finish();

  const auto resolve = [&](Matrix& matrix, const std::byte* memory, std::size_t rows, std::size_t columns) {
    const Place place = locate(memory + matrix.address, span_of(command, matrix, rows, columns));
    matrix.address = place.memory.address() + place.offset;
  };
  const bool reducing = reduces(command.opcode);
  if (reads_a(command.opcode)) resolve(command.a, operands[0], command.m, reducing ? command.k : command.n);
  if (reads_b(command.opcode)) resolve(command.b, operands[1], reducing ? command.k : command.m, command.n);
  resolve(command.c, operands[2], command.m, command.n);
  queue_.push_back(command);
}

Counters Driver::counters() {
  const std::scoped_lock lock(mutex_);
  finish();
  return counters_;
}

std::unique_ptr<Memory> Driver::new_memory(std::size_t bytes) {
  std::unique_ptr<Memory> memory = transport_->allocate(padded(bytes));
  if (!memory)
    fail("out of memory: cannot allocate ", bytes_text(static_cast<std::int64_t>(bytes)), " on ", name_);
  return memory;
}

Driver::Place Driver::locate(const std::byte* pointer, std::size_t bytes) const {
  const auto first = std::bit_cast<std::uintptr_t>(pointer);
  if (const auto after = blocks_.upper_bound(first); after != blocks_.begin()) {
    const auto& [start, block] = *std::prev(after);
    if (!block.released && first - start + bytes <= block.bytes) return {*block.memory, first - start};
  }
  fail(name_, " was given ", bytes, " bytes that are not in its memory");
}

void Driver::finish() {
  if (failure_) std::rethrow_exception(failure_);
  if (queue_.empty()) return;
  try {
    run_queue();
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  queue_.clear();
  std::erase_if(blocks_, [](const auto& entry) { return entry.second.released; });
}

void Driver::run_queue() {
  list_->write(0, std::as_bytes(std::span(queue_)));
  transport_->run(*list_, static_cast<std::uint32_t>(queue_.size()));
  if (const std::uint32_t faults = transport_->read_register(offset_of(Register::faults)); faults != 0) {
    fail(name_, " stopped at command ", transport_->read_register(offset_of(Register::completed)) + 1, " of ",
         queue_.size(), ": ", cause_of(faults));
  }
  counters_.commands += queue_.size();
  counters_.gemms += std::ranges::count(queue_, Opcode::gemm, &Command::opcode);
  counters_.cycles += read_wide(Register::cycles);
  counters_.gemm_cycles += read_wide(Register::gemm_cycles);
  counters_.gemm_products += read_wide(Register::gemm_products);
}

std::uint64_t Driver::read_wide(Register name) {
  const std::uint64_t low = transport_->read_register(offset_of(name));
  return low | std::uint64_t{transport_->read_register(offset_of(name) + 4)} << 32;
}

}  // namespace lockstep::detail::inline libaccel::fpga
