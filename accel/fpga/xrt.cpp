#include "fpga/xrt.h"

#include <dlfcn.h>

#include <climits>
#include <cstdlib>
#include <filesystem>

#include "lockstep/detail/temporary_folder.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel::fpga {
namespace {

constexpr const char* kKernel = "lockstep_kernel";
constexpr int kListArgument = 0, kCountArgument = 1;
constexpr int kToDevice = 0, kFromDevice = 1;  // xclBOSyncDirection
constexpr int kCompleted = 4;                  // ert_cmd_state
constexpr unsigned kTimeoutMinutes = 10;
constexpr unsigned kMaxBoards = 16;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// XRT's dry run: it checks each call, but has no kernel behind it, and so no registers.
bool on_no_op_shim() { return environment("XCL_EMULATION_MODE") == "noop"; }

/// XRT looks for its other libraries under $XILINX_XRT/lib, and aborts without that variable. Debian keeps
/// them a level lower, so they get a root of links.
void give_root_to(void* library) {
  namespace fs = std::filesystem;
  std::array<char, PATH_MAX> origin{};
  dlinfo(library, RTLD_DI_ORIGIN, origin.data());
  const fs::path folder = origin.data();
  static const TemporaryFolder kRoot;
  const fs::path links = kRoot.path() / "lib";
  fs::create_directories(links);
  fs::create_directory_symlink(folder, links / folder.filename());
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.filename().string().starts_with("libxrt")) fs::create_symlink(file, links / file.filename());
  }
  setenv("XILINX_XRT", kRoot.path().c_str(), 1);
}

/// AMD's packages set XILINX_XRT in their setup.sh. A distribution's lie where the loader looks anyway.
void* load_xrt() {
  const std::string root = environment("XILINX_XRT");
  const std::string file = cat(root, root.empty() ? "" : "/lib/", "libxrt_coreutil.so.2");
  // XRT is never unloaded, because it has threads of its own.
  if (void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_GLOBAL)) {
    if (root.empty()) give_root_to(library);
    return library;
  }
  reject("an FPGA board needs XRT, AMD's runtime, which is missing (", dlerror(),
         "); install your distribution's package of it, or AMD's and source its setup.sh, or simulate a "
         "board with device=fpga:sim");
}

/// The part of XRT's C API that is used. Declaring it here lets the library build without XRT.
class Api {
  void* library_ = load_xrt();

  template <class Signature>
  Signature* find(const char* name) const {
    void* const function = dlsym(library_, name);
    if (function == nullptr) reject("the installed XRT lacks ", name, "; Lockstep was written for XRT 2.13");
    return reinterpret_cast<Signature*>(function);
  }

 public:
#define LOCKSTEP_XRT(member, name, ...) \
  const std::add_pointer_t<__VA_ARGS__> member = find<__VA_ARGS__>(#name)
  LOCKSTEP_XRT(open_device, xrtDeviceOpen, void*(unsigned));
  LOCKSTEP_XRT(close_device, xrtDeviceClose, int(void*));
  LOCKSTEP_XRT(load_xclbin, xrtDeviceLoadXclbinFile, int(void*, const char*));
  LOCKSTEP_XRT(xclbin_uuid, xrtDeviceGetXclbinUUID, int(void*, unsigned char*));
  LOCKSTEP_XRT(open_kernel, xrtPLKernelOpenExclusive, void*(void*, const unsigned char*, const char*));
  LOCKSTEP_XRT(close_kernel, xrtKernelClose, int(void*));
  LOCKSTEP_XRT(bank_of_argument, xrtKernelArgGroupId, int(void*, int));
  LOCKSTEP_XRT(read_register, xrtKernelReadRegister, int(void*, std::uint32_t, std::uint32_t*));
  LOCKSTEP_XRT(open_run, xrtRunOpen, void*(void*));
  LOCKSTEP_XRT(close_run, xrtRunClose, int(void*));
  LOCKSTEP_XRT(set_argument, xrtRunSetArg, int(void*, int, ...));
  LOCKSTEP_XRT(start, xrtRunStart, int(void*));
  LOCKSTEP_XRT(wait_for, xrtRunWaitFor, int(void*, unsigned));
  LOCKSTEP_XRT(allocate, xrtBOAlloc, void*(void*, std::size_t, std::uint64_t, std::uint32_t));
  LOCKSTEP_XRT(free, xrtBOFree, int(void*));
  LOCKSTEP_XRT(address, xrtBOAddress, std::uint64_t(void*));
  LOCKSTEP_XRT(write, xrtBOWrite, int(void*, const void*, std::size_t, std::size_t));
  LOCKSTEP_XRT(read, xrtBORead, int(void*, void*, std::size_t, std::size_t));
  LOCKSTEP_XRT(sync, xrtBOSync, int(void*, int, std::size_t, std::size_t));
#undef LOCKSTEP_XRT
};

const Api& xrt() {
  static const Api kApi;
  return kApi;
}

using Handle = std::unique_ptr<void, int (*)(void*)>;

/// XRT prints the cause itself.
void check(int status, std::string_view action) {
  if (status != 0) fail("XRT could not ", action, " (error ", status, ')');
}

class BoardMemory final : public Memory {
 public:
  explicit BoardMemory(Handle buffer) : buffer_(std::move(buffer)), address_(xrt().address(handle())) {}

  void* handle() const { return buffer_.get(); }
  std::uint64_t address() const override { return address_; }

  void write(std::size_t offset, std::span<const std::byte> bytes) override {
    check(xrt().write(handle(), bytes.data(), bytes.size(), offset), "write to a buffer");
    check(xrt().sync(handle(), kToDevice, bytes.size(), offset), "copy to the board");
  }

  void read(std::size_t offset, std::span<std::byte> bytes) override {
    check(xrt().sync(handle(), kFromDevice, bytes.size(), offset), "copy from the board");
    check(xrt().read(handle(), bytes.data(), bytes.size(), offset), "read from a buffer");
  }

 private:
  Handle buffer_;
  std::uint64_t address_;
};

class Board final : public Transport {
 public:
  Board(Handle device, const std::string& xclbin) : device_(std::move(device)) {
    std::array<unsigned char, 16> uuid{};
    if (xrt().load_xclbin(device_.get(), xclbin.c_str()) != 0 ||
        xrt().xclbin_uuid(device_.get(), uuid.data()) != 0)
      reject("cannot load ", xclbin, ", which is damaged or for another platform, or the board is in use");
    // The kernel is opened exclusively, because only then does XRT allow reading its registers.
    kernel_.reset(xrt().open_kernel(device_.get(), uuid.data(), kKernel));
    if (!kernel_) reject("cannot open ", kKernel, ", which ", xclbin, " lacks, or another process holds");
    bank_ = xrt().bank_of_argument(kernel_.get(), kListArgument);
    run_.reset(xrt().open_run(kernel_.get()));
    if (bank_ < 0 || !run_) reject("the ", kKernel, " of ", xclbin, " is not connected to a memory bank");
  }

  std::unique_ptr<Memory> allocate(std::size_t bytes) override {
    Handle buffer(xrt().allocate(device_.get(), bytes, 0, bank_), xrt().free);
    return buffer ? std::make_unique<BoardMemory>(std::move(buffer)) : nullptr;
  }

  void run(const Memory& list, std::uint32_t count) override {
    check(xrt().set_argument(run_.get(), kListArgument, dynamic_cast<const BoardMemory&>(list).handle()),
          "give the kernel its commands");
    check(xrt().set_argument(run_.get(), kCountArgument, count), "give the kernel its count");
    check(xrt().start(run_.get()), "start the kernel");
    if (const int state = xrt().wait_for(run_.get(), kTimeoutMinutes * 60'000); state != kCompleted) {
      fail("the FPGA's kernel failed, or did not finish in ", kTimeoutMinutes, " minutes (XRT's state ",
           state, "); the board may need a reset");
    }
  }

  std::uint32_t read_register(std::uint32_t offset) override {
    std::uint32_t value = 0;
    if (has_registers_)
      check(xrt().read_register(kernel_.get(), offset, &value), "read a register of the kernel");
    return value;
  }

 private:
  Handle device_;
  Handle kernel_{nullptr, xrt().close_kernel};
  Handle run_{nullptr, xrt().close_run};
  int bank_ = 0;
  bool has_registers_ = !on_no_op_shim();
};

std::string find_xclbin() {
  std::string file = environment("LOCKSTEP_XCLBIN");
  if (file.empty())
    reject("the board's bitstream is missing: set LOCKSTEP_XCLBIN to what scripts/fpga-package makes");
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored))
    reject("LOCKSTEP_XCLBIN is ", file, ", which is not a file");
  return file;
}

}  // namespace

std::shared_ptr<Driver> open_board(std::optional<unsigned> index) {
  static std::mutex mutex;
  static std::map<unsigned, std::weak_ptr<Driver>> opened;
  const std::scoped_lock lock(mutex);

  std::vector<std::string> refusals;
  for (unsigned at = index.value_or(0); at == index || (!index && at < kMaxBoards); ++at) {
    if (std::shared_ptr<Driver> driver = opened[at].lock()) return driver;
    Handle device(xrt().open_device(at), xrt().close_device);
    if (!device) break;
    const std::string xclbin = find_xclbin();
    try {
      const auto driver =
          std::make_shared<Driver>(cat("fpga:", at), std::make_unique<Board>(std::move(device), xclbin));
      if (on_no_op_shim()) reject("XCL_EMULATION_MODE is noop, under which XRT computes nothing; unset it");
      opened[at] = driver;
      return driver;
    } catch (const InputError& error) {
      refusals.push_back(cat("board ", at, ": ", error.what()));
    }
  }
  if (!refusals.empty()) reject("no FPGA board can be used:\n  ", join(refusals, "\n  "));
  reject("XRT finds no FPGA board", index ? cat(" with index ", *index) : "",
         "; check the board and its kernel driver, or simulate one with device=fpga:sim");
}

}  // namespace lockstep::detail::inline libaccel::fpga
