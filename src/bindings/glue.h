#pragma once

#include <cxxabi.h>
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <string_view>

namespace stoker::bindings {

namespace nb = nanobind;

void bind_batches(nb::module_& module);
void bind_loading(nb::module_& module);
void bind_packing(nb::module_& module);

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

  ~WithoutGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (abi::__forced_unwind&) {
      // At exit, Python ends a daemon thread by unwinding it, which would abort the process here.
      while (true) pause();
    }
  }

 private:
  PyThreadState* state_;
};

inline std::string to_string(nb::handle bytes) {
  const auto checked = nb::cast<nb::bytes>(bytes);
  return {checked.c_str(), checked.size()};
}

// File names need not be UTF-8. They come out as os.fsdecode gives them.
inline nb::object to_text(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal(decoded);
}

}  // namespace stoker::bindings
