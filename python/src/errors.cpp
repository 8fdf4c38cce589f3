// Exceptions in both directions, and the log.
#include "bindings.h"
#include "callbacks.h"
#include "lockstep/error.h"
#include "lockstep/log.h"

namespace lockstep::python {
namespace {

/// Guarded by the GIL, and never freed, since that would come after the interpreter's end.
struct Exceptions {
  nb::object error, input_error, divergence_error, read_error;
  nb::object raised;  ///< by the latest callback that failed
  std::string raised_text;
  std::uint64_t main_thread = 0;
};

Exceptions& exceptions() {
  static auto* const all = new Exceptions;
  return *all;
}

nb::object add_exception(nb::module_& module, const std::string& name, const char* doc, nb::handle bases) {
  const nb::object type =
      nb::steal(PyErr_NewExceptionWithDoc(("lockstep._core." + name).c_str(), doc, bases.ptr(), nullptr));
  module.attr(name.c_str()) = type;
  return type;
}

/// A message may quote a file that is not UTF-8.
nb::object text_of(std::string_view bytes) {
  return nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "replace");
}

/// Before Python 3.12, an error may hold only its arguments, and keeps its traceback apart.
nb::object exception_of(const nb::python_error& error) {
  nb::python_error(error).restore();
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback != nullptr) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return nb::steal(value);
}

/// An exception of a callback keeps its type and traceback. One of ours gets the place that C++ has added.
void raise_in_python(nb::handle type, const std::string& message) {
  Exceptions& all = exceptions();
  nb::object raised = std::move(all.raised);
  if (!raised.is_valid() || message.find(all.raised_text) == std::string::npos) {
    raised = type(text_of(message).attr("replace")("--fresh", "fresh=True"));
  } else if (PyErr_GivenExceptionMatches(raised.ptr(), all.error.ptr()) != 0) {
    raised.attr("args") = nb::make_tuple(text_of(message));
  }
  PyErr_SetObject(raised.type().ptr(), raised.ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const Exceptions& all = exceptions();
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    raise_in_python(all.input_error, error.what());
  } catch (const DivergenceError& error) {
    raise_in_python(all.divergence_error, error.what());
  } catch (const ReadError& error) {
    raise_in_python(all.read_error, error.what());
  } catch (const Error& error) {
    raise_in_python(all.error, error.what());
  }
}

/// A handler must not throw, but Ctrl-C may well come while it runs.
template <class... Arguments>
void notify(const Callback& handler, std::string_view text, Arguments... arguments) {
  handler.with([&](const nb::object& function) {
    try {
      function(text_of(text), arguments...);
    } catch (nb::python_error& error) {
      raise_later(std::move(error));
    }
  });
}

// A thread that logs holds the log's lock while it waits for the GIL, so these two let go of the GIL first.

void set_log_function(const std::optional<nb::callable>& function) {
  LogHandler handler;
  if (function) {
    handler = [callback = Callback(*function)](LogLevel level, std::string_view message) {
      notify(callback, message, static_cast<int>(level));
    };
  }
  const nb::gil_scoped_release released;
  set_log_handler(std::move(handler));
}

void set_progress_function(const std::optional<nb::callable>& function) {
  ProgressHandler handler;
  if (function) handler = [callback = Callback(*function)](std::string_view text) { notify(callback, text); };
  const nb::gil_scoped_release released;
  set_progress_handler(std::move(handler));
}

}  // namespace

void raise_later(nb::python_error error) {
  if (PyThread_get_thread_ident() != exceptions().main_thread)
    return error.discard_as_unraisable("a handler of Lockstep's log");
  const auto raise = [](void* pending) {
    const nb::object exception = nb::steal(static_cast<PyObject*>(pending));
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
    return -1;
  };
  Py_AddPendingCall(raise, exception_of(error).release().ptr());
}

void throw_as_error(const nb::python_error& error) {
  Exceptions& all = exceptions();
  all.raised = exception_of(error);
  all.raised_text = nb::str(all.raised).c_str();
  if (error.matches(all.input_error)) throw InputError(all.raised_text);
  all.raised_text = nb::cast<std::string>(error.type().attr("__name__")) + ": " + all.raised_text;
  throw Error(all.raised_text);
}

void bind_errors_and_log(nb::module_& module) {
  Exceptions& all = exceptions();
  all.error = add_exception(module, "Error", "Any failure that Lockstep reports.", PyExc_Exception);
  all.input_error = add_exception(module, "InputError", "A fault in the settings, the model or the data.",
                                  nb::make_tuple(all.error, nb::handle(PyExc_ValueError)));
  all.divergence_error =
      add_exception(module, "DivergenceError", "A loss or a variable became NaN or infinite.", all.error);
  all.read_error = add_exception(module, "ReadError", "Training could not read its next batch.", all.error);
  all.main_thread =
      nb::cast<std::uint64_t>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  nb::register_exception_translator(translate);
  module.def("set_log_handler", set_log_function, nb::arg("handler").none());
  module.def("set_progress_handler", set_progress_function, nb::arg("handler").none());
}

}  // namespace lockstep::python
