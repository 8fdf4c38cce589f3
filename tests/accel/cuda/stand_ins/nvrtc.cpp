// Compiles the unchanged source for the host, with a check before every access to memory.

#include <nvrtc.h>

#include <algorithm>
#include <sstream>

#include "support/command.h"
#include "support/scratch_dir.h"

using namespace lockstep::test;

struct _nvrtcProgram {
  std::string source, log, image;
};

namespace {

/// For each kernel, a function that takes its arguments from an array. A signature is one line.
std::string entries_of(const std::string& source) {
  std::ostringstream text;
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("extern \"C\" __global__")) continue;
    const std::size_t open = line.rfind('('), start = line.rfind(' ', open) + 1;
    const std::string name = line.substr(start, open - start);
    const int words = std::stoi(line.substr(line.rfind('<') + 1));
    text << "static void enter_" << name << "(const void* words) { " << name << "(*static_cast<const Words<"
         << words << ">*>(words)); }\n[[gnu::visibility(\"default\")]] AboutKernel about_" << name
         << "{enter_" << name << ", " << words << "};\n";
  }
  return text.str();
}

}  // namespace

// The version changes with the stand-in, so that the cache on disk never serves an older one's code.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 0;
  *minor = static_cast<int>(
      std::hash<std::string>()(read_text(SOURCE_DIR "/on_host.cuh") + read_text(SOURCE_DIR "/nvrtc.cpp")) %
      1000000);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/, int /*count*/,
                               const char* const* /*headers*/, const char* const* /*names*/) {
  *program = new _nvrtcProgram{source};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int /*count*/, const char* const* /*options*/) {
  const ScratchDir folder;
  const CommandResult result =
      run_command({COMPILER,
                   "-std=c++20",
                   "-pipe",
                   "-shared",
                   "-fPIC",
                   "-nostdlib",
                   "-s",
                   "-fvisibility=hidden",
                   "-fno-builtin",
                   "-fno-exceptions",
                   "-fsanitize=kernel-address",
                   "--param=asan-stack=0",
                   "--param=asan-globals=0",
                   "--param=asan-instrumentation-with-call-threshold=0",
                   "-include",
                   std::string(SOURCE_DIR) + "/on_host.cuh",
                   folder.write("kernels.cpp", program->source + entries_of(program->source)),
                   DRIVER_FILE,
                   "-o",
                   folder / "kernels.so"});
  program->log = result.err;
  if (result.exit_code != 0) return NVRTC_ERROR_COMPILATION;
  const std::string library = read_text(folder / "kernels.so");
  const std::int64_t size = std::ssize(library);
  program->image = std::string(reinterpret_cast<const char*>(&size), sizeof size) + library;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  *size = program->log.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* log) {
  std::copy_n(program->log.c_str(), program->log.size() + 1, log);
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  *size = program->image.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* cubin) {
  std::ranges::copy(program->image, cubin);
  return NVRTC_SUCCESS;
}
