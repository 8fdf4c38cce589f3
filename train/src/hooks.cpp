#include "lockstep/hooks.h"

namespace lockstep {

std::string to_string(Ending ending) {
  switch (ending) {
    case Ending::hook: return "hook";
    case Ending::max_time: return "max_time";
    case Ending::signal: return "signal";
    case Ending::early_stopping: return "early_stopping";
    case Ending::last_step: return "last_step";
    case Ending::none: break;
  }
  return {};
}

}  // namespace lockstep
