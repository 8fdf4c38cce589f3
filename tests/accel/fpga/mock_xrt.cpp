// The part of XRT's C API that the driver uses, with one simulated board behind it. XRT's own no-op shim
// computes nothing, so it cannot show that the right bytes are copied at the right times; this can.

#include <algorithm>
#include <cstdarg>
#include <vector>

#include "fpga/simulation.h"

namespace {

using lockstep::detail::fpga::Memory;
using lockstep::detail::fpga::Transport;

/// As in XRT, the host's copy and the device's meet only in a sync.
struct Buffer {
  std::unique_ptr<Memory> device;
  std::vector<std::byte> host;
};

struct Run {
  Transport* board;
  const Buffer* list = nullptr;
  unsigned count = 0;
};

constexpr int kCompleted = 4;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage, modernize-avoid-variadic-functions)
extern "C" {

Transport* xrtDeviceOpen(unsigned index) {
  using namespace lockstep::detail::fpga;
  return index == 0 ? simulate(SIMULATOR).release() : nullptr;
}
int xrtDeviceClose(const Transport* board) {
  delete board;
  return 0;
}
int xrtDeviceLoadXclbinFile(Transport*, const char*) { return 0; }
int xrtDeviceGetXclbinUUID(Transport*, unsigned char*) { return 0; }

Transport* xrtPLKernelOpenExclusive(Transport* board, const unsigned char*, const char*) { return board; }
int xrtKernelClose(Transport*) { return 0; }
int xrtKernelArgGroupId(Transport*, int) { return 0; }
int xrtKernelReadRegister(Transport* board, std::uint32_t offset, std::uint32_t* value) {
  *value = board->read_register(offset);
  return 0;
}

Run* xrtRunOpen(Transport* board) { return new Run{board}; }
int xrtRunClose(const Run* run) {
  delete run;
  return 0;
}
int xrtRunSetArg(Run* run, int index, ...) {
  va_list value;
  va_start(value, index);
  if (index == 0) run->list = va_arg(value, const Buffer*);
  if (index == 1) run->count = va_arg(value, unsigned);
  va_end(value);
  return 0;
}
int xrtRunStart(const Run* run) {
  run->board->run(*run->list->device, run->count);
  return 0;
}
int xrtRunWaitFor(Run*, unsigned) { return kCompleted; }

Buffer* xrtBOAlloc(Transport* board, std::size_t bytes, std::uint64_t, std::uint32_t) {
  return new Buffer{board->allocate(bytes), std::vector<std::byte>(bytes)};
}
int xrtBOFree(const Buffer* buffer) {
  delete buffer;
  return 0;
}
std::uint64_t xrtBOAddress(const Buffer* buffer) { return buffer->device->address(); }
int xrtBOWrite(Buffer* buffer, const std::byte* from, std::size_t bytes, std::size_t offset) {
  std::copy_n(from, bytes, buffer->host.data() + offset);
  return 0;
}
int xrtBORead(const Buffer* buffer, std::byte* to, std::size_t bytes, std::size_t offset) {
  std::copy_n(buffer->host.data() + offset, bytes, to);
  return 0;
}
int xrtBOSync(Buffer* buffer, int from_device, std::size_t bytes, std::size_t offset) {
  const std::span part = std::span(buffer->host).subspan(offset, bytes);
  from_device != 0 ? buffer->device->read(offset, part) : buffer->device->write(offset, part);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage, modernize-avoid-variadic-functions)
