#include "base/error.h"
#include "base/text.h"
#include "bindings/glue.h"
#include "data/common/parallel.h"
#include "data/common/progress.h"

// python/stoker/_native.pyi describes this module.
NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace stoker;
  using namespace stoker::bindings;
  nb::set_leak_warnings(false);  // A job may well exit with a loader in a global variable.

  PyObject* error_type = PyErr_NewExceptionWithDoc(
      "stoker.Error", "Bad data or a bad setting. The message names the file and the cause.",
      PyExc_RuntimeError, nullptr);
  module.attr("Error") = nb::handle(error_type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* type) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Error& error) {
          PyErr_SetString(static_cast<PyObject*>(type), printable(error.what()).c_str());
        }
      },
      error_type);

  module.def("default_threads", data::default_loader_threads);
  module.def("launcher_rank", data::launcher_rank);
  bind_batches(module);
  bind_loading(module);
  bind_packing(module);
}
