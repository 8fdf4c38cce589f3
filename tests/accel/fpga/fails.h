#pragma once

#include "support/rejects.h"

namespace lockstep::test {

/// Whether `work` throws an Error whose message holds the fragment.
inline testing::AssertionResult fails(const std::function<void()>& work, std::string_view fragment) {
  try {
    work();
  } catch (const Error& error) {
    return mentions(error.what(), {fragment});
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace lockstep::test
