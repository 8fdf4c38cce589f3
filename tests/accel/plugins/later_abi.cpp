#include <lockstep/plugin_abi.h>

const LockstepOpLibrary* lockstep_op_library() {
  static constexpr LockstepOpLibrary kLibrary{.abi = LOCKSTEP_PLUGIN_ABI + 1};
  return &kLibrary;
}
