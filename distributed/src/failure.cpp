#include "failure.h"

#include <new>

#include "lockstep/error.h"

namespace lockstep::detail::inline libdistributed {

Failure Failure::current() {
  try {
    throw;
  } catch (const InputError& error) {
    return {Kind::bad_input, error.what()};
  } catch (const DivergenceError& error) {
    return {Kind::divergence, error.what()};
  } catch (const ReadError& error) {
    return {Kind::read, error.what()};
  } catch (const std::bad_alloc&) {
    return {.message = "out of memory"};
  } catch (const std::exception& error) {
    return {.message = error.what()};
  } catch (...) {
    return {.message = "an exception that is not a std::exception"};
  }
}

void Failure::rethrow(const std::string& prefix) const {
  if (kind == Kind::bad_input) throw InputError(prefix + message);
  if (kind == Kind::divergence) throw DivergenceError(prefix + message);
  if (kind == Kind::read) throw ReadError(prefix + message);
  throw Error(prefix + message);
}

}  // namespace lockstep::detail::inline libdistributed
