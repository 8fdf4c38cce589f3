#include "lockstep/detail/devices.h"

#include "commands.h"
#include "lockstep/detail/agreement.h"
#include "lockstep/detail/text.h"
#include "lockstep/distributed.h"
#include "self_test.h"

namespace lockstep::cli {

using detail::cat;

void devices(const DevicesArguments& arguments) {
  const bool named = !arguments.names.empty();
  std::vector<std::string> failed;
  for (const std::string& name : named ? arguments.names : detail::device_names()) {
    std::string description;
    try {
      detail::together(*world(),
                       [&] { description = detail::make_target(name, 1, world()->rank()).device->probe(); });
    } catch (const InputError& error) {
      if (named) detail::reject(name, " is not usable: ", error.what());
      print(cat(name, ": not usable: ", error.what(), '\n'));
      continue;
    }
    print(cat(name, ": usable", description.empty() ? "" : ": ", description, '\n'));
    if (arguments.self_test && !self_test(name)) failed.push_back(name);
  }
  if (!failed.empty()) detail::fail("the self-test failed on ", detail::join(failed));
}

}  // namespace lockstep::cli
