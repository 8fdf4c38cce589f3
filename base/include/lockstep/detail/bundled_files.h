#pragma once

namespace lockstep::detail::inline libbase {

/// A library that an installation bundles would look for its own files in the build's folder. If `path`
/// exists beside the library that has `function`, this puts it in the environment's `variable`, unless that
/// is set.
void point_to_bundled(void* function, const char* path, const char* variable);

}  // namespace lockstep::detail::inline libbase
