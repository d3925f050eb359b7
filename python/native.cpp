// tilesmith._native: tuner/call/stored_kernels.hpp, for Python. _native.pyi describes it.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "db/sqlite.hpp"
#include "tuner/call/stored_kernels.hpp"

namespace tilesmith {
namespace {

namespace nb = nanobind;
using runtime::Address;

struct View {
  ArrayView array;
  Address address;
  std::string backend;
  int device;
};

std::string_view type_name(nb::dlpack::dtype type) {
  using runtime::Kind;
  enum Code { signed_integer, unsigned_integer, real, bfloat = 4, boolean = 6, e4m3fn = 10 };
  if (type.code == bfloat) return "bf16";
  if (type.code == e4m3fn) return "e4m3";
  for (const ElementType& each : runtime::element_types) {
    const bool is_alike = each.kind == Kind::floating ? type.code == real
                          : each.kind == Kind::signed_integer
                              ? type.code == signed_integer
                              : type.code == unsigned_integer || type.code == boolean;
    if (is_alike && type.lanes == 1 && 8 * each.bytes == type.bits) return each.name;
  }
  return "of another type";
}

std::string backend_name(int device_type) {
  namespace device = nb::device;
  switch (device_type) {
    case device::cpu::value:
    case device::cuda_host::value:
    case device::rocm_host::value: return "host";
    case device::cuda::value:
    case device::cuda_managed::value: return "cuda";
    case device::rocm::value: return "hip";
    default: return "another kind of device";
  }
}

template <class... Access>
View view_of(const std::string& name, nb::handle object, const char* wanted) {
  nb::ndarray<Access...> array;
  if (object.is_none() || !nb::try_cast(object, array, false)) {
    throw InputError({}, name + " is not " + wanted);
  }
  return {{name,
           type_name(array.dtype()),
           {array.shape_ptr(), array.shape_ptr() + array.ndim()},
           {array.stride_ptr(), array.stride_ptr() + array.ndim()}},
          reinterpret_cast<Address>(array.data()),
          backend_name(array.device_type()),
          array.device_id()};
}

// All that decides a problem.
nb::bytes layout_of(const View& view) {
  std::string bytes(view.array.type);
  for (const Shape* numbers : {&view.array.shape, &view.array.strides}) {
    bytes.append(reinterpret_cast<const char*>(numbers->data()), numbers->size() * sizeof(Integer));
  }
  return nb::bytes(bytes.data(), bytes.size());
}

void bind_errors(nb::module_& module) {
  const auto define = [&](const std::string& name, PyObject* base) {
    PyObject* type = PyErr_NewException(("tilesmith." + name).c_str(), base, nullptr);
    module.attr(name.c_str()) = nb::handle(type);
    return type;
  };
  static PyObject* const input_error = define("InputError", PyExc_ValueError);
  static PyObject* const job_error = define("JobError", PyExc_RuntimeError);
  static PyObject* const no_kernel = define("NoKernel", job_error);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InputError& error) {
      PyErr_SetString(input_error, error.what());
    } catch (const db::UnusableFile& error) {
      PyErr_SetString(input_error, error.what());
    } catch (const std::runtime_error& error) {
      const runtime::Status status = runtime::reporting([&] { std::rethrow_exception(thrown); });
      PyErr_SetString(status == runtime::Status::invalid_argument ? input_error
                      : status == runtime::Status::no_kernel      ? no_kernel
                                                                  : job_error,
                      error.what());
    }
  });
}

void bind_views(nb::module_& module) {
  nb::class_<View>(module, "View")
      .def(
          "__init__",
          [](View* self, const std::string& name, nb::handle object, bool written) {
            new (self) View(written ? view_of<>(name, object, "an array that can be written")
                                    : view_of<nb::ro>(name, object, "an array"));
          },
          nb::arg(), nb::arg().none(), nb::arg())
      .def_ro("address", &View::address)
      .def_prop_ro("device", [](const View& view) { return std::pair(view.backend, view.device); })
      .def_prop_ro("layout", &layout_of);
}

void bind_calls(nb::module_& module) {
  nb::class_<PreparedCall>(module, "Call")
      .def_ro("problem", &PreparedCall::problem)
      .def_ro("workspace_bytes", &PreparedCall::workspace_bytes)
      .def_prop_ro("variant", [](const PreparedCall& call) { return call.choice.variant; })
      .def_prop_ro("match",
                   [](const PreparedCall& call) {
                     constexpr std::array names{"exact", "nearest", "general", "untuned"};
                     return names.at(static_cast<std::size_t>(call.choice.match));
                   })
      .def(
          "run",
          [](const PreparedCall& call, const std::vector<Address>& buffers, Address workspace,
             Address stream) {
            call.run(buffers.data(), reinterpret_cast<void*>(workspace),
                     reinterpret_cast<void*>(stream));
          },
          nb::call_guard<nb::gil_scoped_release>());
}

void bind_kernels(nb::module_& module) {
  nb::class_<StoredKernels>(module, "StoredKernels")
      .def_ro("backend", &StoredKernels::backend)
      .def_prop_ro("name", [](const StoredKernels& kernels) { return kernels.signature.name; })
      .def_prop_ro("buffers",
                   [](const StoredKernels& kernels) {
                     nb::dict buffers;
                     for (const auto& each : kernels.signature.buffers) {
                       buffers[each.name.c_str()] = each.written;
                     }
                     return buffers;
                   })
      .def("prepare",
           [](StoredKernels& kernels, const std::vector<std::string>& words,
              const std::vector<View>& views) {
             ArrayViews arrays;
             for (const View& view : views) arrays[view.array.origin] = view.array;
             return kernels.prepare(read_settings(words), arrays);
           })
      .def("tuned", [](const StoredKernels& kernels) {
        std::vector<std::pair<Scope, double>> problems;
        for (const auto& [problem, lead] : kernels.tuned()) problems.emplace_back(problem, lead);
        return problems;
      });
}

auto load(const std::string& database, const std::string& timing, const std::string& objective) {
  struct : Reporter {
    void warn(const std::string& line) override { lines.push_back(line); }
    std::vector<std::string> lines;
  } warnings;
  std::vector<StoredKernels*> kernels = load_kernels(database, timing, objective, warnings);
  return std::pair(std::move(kernels), std::move(warnings.lines));
}

}  // namespace
}  // namespace tilesmith

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_native, module) {
  using namespace tilesmith;
  // Kernels that a program still holds at exit are no leak.
  nb::set_leak_warnings(false);
  module.attr("version") = TILESMITH_VERSION;
  bind_errors(module);
  bind_views(module);
  bind_calls(module);
  bind_kernels(module);
  module.def("load", &load, nb::rv_policy::reference, nb::call_guard<nb::gil_scoped_release>());
}
