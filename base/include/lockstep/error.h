#pragma once

#include <stdexcept>

namespace lockstep {

/// Any failure that Lockstep reports.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A fault in what the user gave: a command, job, model or data file. The command line exits 2 on it.
class InputError : public Error {
 public:
  using Error::Error;
};

/// A loss or a variable became NaN or infinite in training. A restart would diverge in the same way.
class DivergenceError : public Error {
 public:
  using Error::Error;
};

/// Training could not read its next batch, for a reason other than bad input, such as a failing disk.
class ReadError : public Error {
 public:
  using Error::Error;
};

}  // namespace lockstep
