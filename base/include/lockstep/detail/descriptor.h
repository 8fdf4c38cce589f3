#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace lockstep::detail::inline libbase {

inline std::string system_reason(int error = errno) { return std::generic_category().message(error); }

/// Owns the result of open(), which may have failed.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

 private:
  int number_;
};

}  // namespace lockstep::detail::inline libbase
