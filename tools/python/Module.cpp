// Runtimes and models, as the C++ API has them.

#include "hal/Tensor.h"
#include "tools/python/Binding.h"

#include <nanobind/stl/filesystem.h>

#include <utility>

namespace tenon::python {
namespace {

/// A call gives its warnings on its own thread, where they wait until that holds the GIL again.
thread_local std::vector<std::string> pendingWarnings;

void keepWarning(void *, const char *message) {
  pendingWarnings.emplace_back(message);
}

nb::list takeWarnings() {
  nb::list texts;
  for (const std::string &message : std::exchange(pendingWarnings, {}))
    texts.append(textOf(message));
  return texts;
}

nb::object optionalText(const char *text) {
  return text ? nb::object(textOf(text)) : nb::none();
}

nb::list describeTensors(const std::vector<const TenonTensorInfo *> &infos) {
  nb::list tensors;
  for (const TenonTensorInfo *info : infos) {
    nb::list ranges;
    for (int32_t axis = 0; axis < info->rank; ++axis)
      ranges.append(nb::make_tuple(info->least[axis], info->bound[axis]));
    const nb::object shape = info->rank < 0 ? nb::none() : nb::object(ranges);
    tensors.append(
        nb::make_tuple(textOf(info->name), textOf(hal::elementName(info->element)), shape));
  }
  return tensors;
}

nb::list describeTargets(const Runtime &runtime) {
  const auto infos = [&] {
    const nb::gil_scoped_release release;
    return runtime.targets();
  }();
  nb::list targets;
  for (const TenonTargetInfo *info : infos)
    targets.append(nb::make_tuple(textOf(info->name), textOf(info->description), info->kind,
                                  optionalText(info->unavailable)));
  return targets;
}

void bindErrors(nb::module_ &module) {
  const nb::object type = nb::steal(PyErr_NewException("tenon.Error", PyExc_RuntimeError, nullptr));
  module.attr("Error") = type;
  auto translate = [](const std::exception_ptr &thrown, void *kind) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error &error) {
      PyErr_SetObject(static_cast<PyObject *>(kind), textOf(error.what()).ptr());
    }
  };
  nb::register_exception_translator(translate, type.ptr());
}

void bindRuntime(nb::module_ &module) {
  using Path = std::filesystem::path;
  nb::class_<Runtime>(module, "Runtime")
      .def("__init__",
           [](Runtime *self, const Options &options) { new (self) Runtime(options, keepWarning); })
      .def("targets", describeTargets)
      .def(
          "load",
          [](const Runtime &self, const Path &file, const Options &options) {
            return self.load(file, options);
          },
          WithoutGil())
      .def(
          "compile",
          [](const Runtime &self, const Path &file, const Options &options) {
            return self.compile(file, options);
          },
          WithoutGil());

  nb::class_<Model>(module, "Model")
      .def("inputs", [](const Model &self) { return describeTensors(self.inputs()); })
      .def("outputs", [](const Model &self) { return describeTensors(self.outputs()); })
      .def(
          "save", [](const Model &self, const Path &file) { self.save(file); }, WithoutGil())
      .def("run", nb::overload_cast<const Tensors &, const Tensors &>(&Model::run, nb::const_),
           WithoutGil());
}

} // namespace
} // namespace tenon::python

NB_MODULE(_native, module) { // NOLINT
  using namespace tenon::python;
  // Runtimes are kept for as long as the process lasts.
  nb::set_leak_warnings(false);
  module.attr("version") = tenon_version();
  module.def("take_warnings", takeWarnings);
  bindErrors(module);
  bindTensors(module);
  bindRuntime(module);
  bindFindings(module);
}
