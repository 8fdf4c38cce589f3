#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "lockstep/error.h"

namespace lockstep::test {

inline testing::AssertionResult mentions(const std::string& text,
                                         std::initializer_list<std::string_view> fragments) {
  for (const std::string_view fragment : fragments) {
    if (text.find(fragment) == std::string::npos) {
      return testing::AssertionFailure() << "'" << fragment << "' is not in: " << text;
    }
  }
  return testing::AssertionSuccess();
}

/// Whether `work` throws an InputError whose message holds every fragment.
inline testing::AssertionResult rejects(const std::function<void()>& work,
                                        std::initializer_list<std::string_view> fragments) {
  try {
    work();
  } catch (const InputError& error) {
    return mentions(error.what(), fragments);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace lockstep::test
