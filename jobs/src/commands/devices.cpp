#include "lockstep/detail/devices.h"

#include "commands/common.h"
#include "lockstep/detail/text.h"
#include "self_test/self_test.h"

namespace lockstep::commands {

void devices(const DevicesArguments& arguments) {
  require_self_test_parts(arguments.only);
  const bool named = !arguments.names.empty();
  std::vector<std::string> failed;
  for (const std::string& name : named ? arguments.names : device_names()) {
    std::string description;
    try {
      on_all_ranks(*world(), [&] { description = make_target(name, 1, world()->rank()).device->probe(); });
    } catch (const InputError& error) {
      if (named) reject(name, " is not usable: ", error.what());
      print(cat(name, ": not usable: ", error.what(), '\n'));
      continue;
    }
    print(cat(name, ": usable", description.empty() ? "" : ": ", description, '\n'));
    if (arguments.self_test && !self_test(name, arguments.only, [](const std::string& line) { print(line); }))
      failed.push_back(name);
  }
  if (!failed.empty()) fail("the self-test failed on ", join(failed));
}

}  // namespace lockstep::commands
