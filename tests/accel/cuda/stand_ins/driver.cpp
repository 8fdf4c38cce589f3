// The driver's devices, memory and modules. STAND_IN_GPUS sets the number of GPUs, which is 2.

#include "driver.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <list>
#include <sstream>

using namespace stand_in;

struct CUctx_st {};
struct CUfunc_st : Kernel {
  std::string name;
};
struct CUmod_st {
  int file;
  void* library;
  std::list<CUfunc_st> functions;
};

namespace {

constexpr std::size_t kMemoryBytes = std::size_t{4} << 30;

CUctx_st context;
bool is_lost = false;
thread_local CUcontext current = nullptr;
thread_local std::string last_reason;

/// STAND_IN_NUMBER="0.5 0.25" makes the kernels' constant 0.5 a 0.25, as a faulty compiler might.
std::string with_planted_fault(std::string code) {
  std::istringstream numbers(setting("STAND_IN_NUMBER"));
  float right = 0, wrong = 0;
  if (!(numbers >> right >> wrong)) return code;
  const auto bytes_of = [](double number) {
    return std::string(reinterpret_cast<const char*>(&number), sizeof number);
  };
  for (auto at = code.find(bytes_of(right)); at != std::string::npos; at = code.find(bytes_of(right), at + 1))
    code.replace(at, sizeof(double), bytes_of(wrong));
  return code;
}

}  // namespace

int stand_in::opened_device = 0;

CUresult stand_in::refuse(CUresult result, const std::string& reason) {
  last_reason = reason;
  return result;
}

CUresult stand_in::in_context() {
  if (is_lost) return refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access");
  return current != nullptr ? CUDA_SUCCESS : refuse(CUDA_ERROR_INVALID_CONTEXT, "this thread has no context");
}

CUresult cuGetErrorString(CUresult /*error*/, const char** text) {
  *text = last_reason.c_str();
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned /*flags*/) {
  return setting("STAND_IN_GPUS") == "0" ? CUDA_ERROR_NO_DEVICE : CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  *version = CUDA_VERSION;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  *count = std::stoi(setting("STAND_IN_GPUS", "2"));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int room, CUdevice device) {
  const bool is_unlike = device == std::stoi(setting("STAND_IN_UNLIKE_GPU", "-1"));
  std::snprintf(name, room, "%s", is_unlike ? "other stand-in" : "stand-in");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
  *uuid = {{static_cast<char>(device)}};
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
  *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR
               ? std::stoi(setting("STAND_IN_GENERATION", "9"))
               : 0;
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice /*device*/) {
  *bytes = kMemoryBytes;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* retained, CUdevice device) {
  opened_device = device;
  *retained = &context;
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext chosen) {
  current = chosen;
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = kMemoryBytes;
  return in_context();
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t bytes) {
  if (bytes == 0) return refuse(CUDA_ERROR_INVALID_VALUE, "an allocation of no bytes");
  *address = std::bit_cast<CUdeviceptr>(allocate(bytes));
  return *address == 0 ? CUDA_ERROR_OUT_OF_MEMORY : in_context();
}

CUresult cuMemFree(CUdeviceptr address) {
  return release(pointer(address)) ? in_context() : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemHostAlloc(void** memory, std::size_t bytes, unsigned /*flags*/) {
  *memory = allocate_pinned(bytes);
  return in_context();
}

CUresult cuMemFreeHost(void* memory) {
  return release_pinned(memory) ? in_context() : CUDA_ERROR_INVALID_VALUE;
}

// An image from NVRTC's stand-in is its size, and then a shared library.
CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  std::int64_t size = 0;
  std::memcpy(&size, image, sizeof size);
  const int file = memfd_create("kernels", MFD_CLOEXEC);
  const std::string code =
      with_planted_fault({static_cast<const char*>(image) + sizeof size, static_cast<std::size_t>(size)});
  if (write(file, code.data(), size) != size) return CUDA_ERROR_INVALID_IMAGE;
  void* const library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
  if (library == nullptr) return refuse(CUDA_ERROR_INVALID_IMAGE, dlerror());
  *module = new CUmod_st{file, library};
  return in_context();
}

CUresult cuModuleUnload(CUmodule module) {
  dlclose(module->library);
  close(module->file);
  delete module;
  return in_context();
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  const auto* const kernel =
      static_cast<const Kernel*>(dlsym(module->library, (std::string("about_") + name).c_str()));
  if (kernel == nullptr) return refuse(CUDA_ERROR_NOT_FOUND, name);
  *function = &module->functions.emplace_back(CUfunc_st{*kernel, name});
  return in_context();
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z, unsigned /*shared_bytes*/,
                        CUstream stream, void** parameters, void** /*extra*/) {
  if (function == nullptr || blocks == 0 || threads > 1024 ||
      blocks_y * blocks_z * threads_y * threads_z != 1)
    return refuse(CUDA_ERROR_INVALID_VALUE, "a bad launch");
  const auto* const words = static_cast<const std::uint64_t*>(parameters[0]);
  const std::vector arguments(words, words + function->arity);
  enqueue(stream, [=] {
    // STAND_IN_BAD_KERNEL names a kernel whose launch breaks the context for good.
    if (function->name.starts_with(setting("STAND_IN_BAD_KERNEL", " "))) {
      is_lost = true;
      throw Violation("an illegal memory access");
    }
    run_kernel(*function, blocks, threads, arguments);
  });
  return in_context();
}
