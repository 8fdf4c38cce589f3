#include "lockstep/detail/devices.h"

#include <map>

#include "cpu/backend.h"
#include "cuda/backend.h"
#include "fpga/backend.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail {
namespace {

struct Device {
  std::shared_ptr<Backend> backend;
  bool computes_on_host = false;
};

Device open_device(std::string_view name, int threads, Rank rank, const CompileOptions& options) {
  if (name == "cpu") return {cpu::make_backend(threads), true};
  if (name == "reference") return {make_reference_backend(), true};
  if (name == "cuda") return {cuda::make_backend(options, rank)};
  if (name.starts_with("fpga")) return {fpga::make_backend(name)};
  reject("unknown device '", name, "'; ", suggest(name, device_names()));
}

}  // namespace

std::vector<std::string> device_names() { return {"cpu", "reference", "cuda", "fpga", "fpga:sim"}; }

Target make_target(std::string_view device, int threads, Rank rank, CompileOptions options) {
  const auto [backend, computes_on_host] = open_device(device, threads, rank, options);
  Target target{backend, computes_on_host ? backend : cpu::make_backend(threads), rank, std::move(options)};
  target.open_shard = [threads, rank, options = target.options,
                       opened = std::make_shared<std::map<std::string, std::shared_ptr<Backend>>>()](
                          const std::string& name) {
    if (!opened->contains(name)) opened->emplace(name, open_device(name, threads, rank, options).backend);
    return opened->at(name);
  };
  return target;
}

}  // namespace lockstep::detail
