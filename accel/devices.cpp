#include "lockstep/detail/devices.h"

#include "cpu/backend.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail {

std::vector<std::string> device_names() { return {"cpu", "reference"}; }

Target make_target(std::string_view device, int threads, Rank rank, CompileOptions options) {
  std::shared_ptr<Backend> backend;
  if (device == "cpu") {
    backend = cpu::make_backend(threads);
  } else if (device == "reference") {
    backend = make_reference_backend();
  } else {
    reject("unknown device '", device, "'; ", suggest(device, device_names()));
  }
  return {backend, backend, rank, std::move(options)};
}

}  // namespace lockstep::detail
