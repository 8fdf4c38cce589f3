#include "failure.h"

#include <new>

#include "lockstep/error.h"

namespace lockstep::detail {

Failure Failure::current() {
  try {
    throw;
  } catch (const InputError& error) {
    return {.bad_input = true, .message = error.what()};
  } catch (const std::bad_alloc&) {
    return {.message = "out of memory"};
  } catch (const std::exception& error) {
    return {.message = error.what()};
  } catch (...) {
    return {.message = "an exception that is not a std::exception"};
  }
}

}  // namespace lockstep::detail
