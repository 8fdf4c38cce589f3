#include "lockstep/detail/devices.h"

#include <map>

#include "cpu/backend.h"
#include "cuda/backend.h"
#include "fpga/backend.h"
#include "lockstep/detail/text.h"

namespace lockstep::detail::inline libaccel {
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

std::string instance_of(std::string_view name) {
  return name == "fpga:sim" ? "fpga:sim:0" : std::string(name);
}

}  // namespace

std::vector<std::string> device_names() { return {"cpu", "reference", "cuda", "fpga", "fpga:sim"}; }

std::string device_kind(std::string_view name) {
  const std::size_t end = name.find_last_not_of("0123456789");
  const bool is_numbered = name.starts_with("fpga") && name[end] == ':' && end + 1 < name.size();
  return std::string(is_numbered ? name.substr(0, end) : name);
}

Target make_target(std::string_view device, int threads, Rank rank, CompileOptions options) {
  const auto [backend, computes_on_host] = open_device(device, threads, rank, options);
  Target target{backend, computes_on_host ? backend : cpu::make_backend(threads), rank, std::move(options)};
  const auto opened = std::make_shared<std::map<std::string, std::shared_ptr<Backend>>>();
  opened->emplace(instance_of(device), backend);
  target.open_shard = [threads, rank, options = target.options, opened](const std::string& name) {
    std::shared_ptr<Backend>& shard = (*opened)[instance_of(name)];
    if (!shard) shard = open_device(name, threads, rank, options).backend;
    return shard;
  };
  return target;
}

}  // namespace lockstep::detail::inline libaccel
