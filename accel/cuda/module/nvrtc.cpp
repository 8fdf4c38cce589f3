#include <cuda.h>
#include <nvrtc.h>

#include "cuda/module/library.h"
#include "cuda/module/parts.h"

#define NVRTC(name) LOCKSTEP_IMPORTED(nvrtc, name)
#define CHECKED(name, ...) check(NVRTC(name)(__VA_ARGS__), #name)

namespace lockstep::detail::inline libaccel::cuda {
namespace {

const Library& nvrtc() {
  static const Library kLibrary("NVRTC", "nvrtc", CUDA_VERSION / 1000);
  return kLibrary;
}

void check(nvrtcResult result, const char* call) {
  if (result != NVRTC_SUCCESS) fail("NVRTC: ", call, ": ", NVRTC(nvrtcGetErrorString)(result));
}

std::string log_of(nvrtcProgram program) {
  std::size_t size = 0;
  CHECKED(nvrtcGetProgramLogSize, program, &size);
  std::string log(size, '\0');
  CHECKED(nvrtcGetProgramLog, program, log.data());
  return log.substr(0, log.find('\0'));
}

}  // namespace

std::string nvrtc_version() {
  int major = 0, minor = 0;
  CHECKED(nvrtcVersion, &major, &minor);
  return cat("NVRTC ", major, '.', minor);
}

std::string compile_cubin(const std::string& source, int architecture) {
  nvrtcProgram program = nullptr;
  CHECKED(nvrtcCreateProgram, &program, source.c_str(), "kernels.cu", 0, nullptr, nullptr);
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program,
                                                                            NVRTC(nvrtcDestroyProgram));
  const std::string target = cat("--gpu-architecture=sm_", architecture);
  // A value that two kernels compute must have the same bits in both, so no product may fuse with a sum.
  const std::array options = {target.c_str(), "--std=c++20", "--fmad=false",
                              "--device-as-default-execution-space"};
  if (NVRTC(nvrtcCompileProgram)(program, options.size(), options.data()) != NVRTC_SUCCESS)
    fail(nvrtc_version(), " cannot compile for sm_", architecture, ":\n", log_of(program));
  std::size_t size = 0;
  CHECKED(nvrtcGetCUBINSize, program, &size);
  std::string cubin(size, '\0');
  CHECKED(nvrtcGetCUBIN, program, cubin.data());
  return cubin;
}

}  // namespace lockstep::detail::inline libaccel::cuda
