// Calling Python from Lockstep, on any thread.
#pragma once

#include <memory>

#include "casters.h"

namespace lockstep::python {

/// Throws it as one of Lockstep's errors, which all ranks can agree on. The original comes out again in
/// Python.
[[noreturn]] void throw_as_error(const nb::python_error& error);

/// For where nothing may be thrown: the next Python code that this thread runs raises it, if this is the main
/// thread.
void raise_later(nb::python_error error);

/// A Python function. Only making one needs the GIL.
class Callback {
 public:
  explicit Callback(nb::object function)
      : function_(new nb::object(std::move(function)), [](const nb::object* held) {
          const nb::gil_scoped_acquire gil;
          delete held;
        }) {}

  /// Runs `use` on the function, with the GIL.
  template <class Use>
  auto with(const Use& use) const {
    const nb::gil_scoped_acquire gil;
    try {
      return use(*function_);
    } catch (const nb::python_error& error) {
      throw_as_error(error);
    }
  }

  /// The arguments are copied, since Python may keep them.
  template <class Result, class... Arguments>
  Result call(const Arguments&... arguments) const {
    return with([&](const nb::object& function) {
      const nb::object result = function(nb::cast(arguments, nb::rv_policy::copy)...);
      Result value;
      if (nb::try_cast(result, value)) return value;
      PyErr_Format(PyExc_TypeError, "%R cannot return %R", function.ptr(), result.ptr());
      throw nb::python_error();
    });
  }

 private:
  std::shared_ptr<const nb::object> function_;
};

}  // namespace lockstep::python
