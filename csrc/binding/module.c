// graphrt._core. Its functions are described in python/graphrt/_core.pyi.
#include "binding/module.h"

#include "base/checked.h"
#include "binding/host_array.h"
#include "binding/shortcut_type.h"
#include "binding/types.h"
#include "device/life_cycle.h"
#include "tvm/private_copy.h"

static PyObject **held_by(PyObject *module) {
  return ((grt_py_state *)PyModule_GetState(module))->held;
}

PyObject *grt_py_get(PyObject *module, int which) {
  PyObject *object = held_by(module)[which];
  if (!object) PyErr_SetString(PyExc_RuntimeError, "graphrt is not set up, or is shutting down");
  return object;
}

static PyObject *configure(PyObject *module, PyObject *args) {
  PyObject *given[3];
  if (!PyArg_ParseTuple(args, "O!OO", &PyType_Type, &given[0], &given[1], &given[2])) return NULL;
  PyObject *base = grt_py_get(module, GRT_PY_TENSOR_TYPE);
  if (!base) return NULL;
  if (!PyType_IsSubtype((PyTypeObject *)given[0], (PyTypeObject *)base)) {
    return PyErr_Format(PyExc_TypeError, "expected a subclass of Tensor, got %R", given[0]);
  }
  for (size_t i = 0; i < GRT_COUNT_OF(given); i++) {
    Py_INCREF(given[i]);
    Py_XSETREF(held_by(module)[GRT_PY_ARRAY_CLASS + i], given[i]);
  }
  Py_RETURN_NONE;
}

static PyObject *configure_ops(PyObject *module, PyObject *describe) {
  Py_INCREF(describe);
  Py_XSETREF(held_by(module)[GRT_PY_DESCRIBE], describe);
  Py_RETURN_NONE;
}

static int add_functions(PyObject *module) {
  static PyMethodDef *const tables[] = {
      grt_py_callback_functions, grt_py_detection_functions, grt_py_device_functions,
      grt_py_file_functions,     grt_py_fit_functions,       grt_py_library_functions,
      grt_py_memory_functions,   grt_py_nms_functions,       grt_py_packed_functions,
      grt_py_params_functions,   grt_py_profile_functions,   grt_py_settings_functions,
      grt_py_sort_functions,     grt_py_tensor_functions,
  };
  for (size_t i = 0; i < GRT_COUNT_OF(tables); i++) {
    if (PyModule_AddFunctions(module, tables[i]) < 0) return -1;
  }
  return 0;
}

static int module_exec(PyObject *module) {
  // The end of the interpreter comes before all C exit handlers, whoever registered theirs last.
  grt_life_cycle_follow(Py_IsInitialized);
  (void)Py_AtExit(grt_life_cycle_exit);

  bool failed = grt_py_import_numpy() < 0 || grt_py_add_errors(module) < 0 ||
                grt_py_add_type(module, GRT_PY_TENSOR_TYPE, &grt_py_tensor_spec) < 0 ||
                grt_py_add_type(module, GRT_PY_LIBRARY_TYPE, &grt_py_library_spec) < 0 ||
                grt_py_add_type(module, GRT_PY_EXECUTOR_TYPE, &grt_py_executor_spec) < 0 ||
                grt_py_add_shortcuts(module) < 0 || grt_py_add_package_folders(module) < 0 ||
                add_functions(module) < 0 ||
                PyModule_AddStringConstant(module, "LOADER_REFUSAL", GRT_LOADER_REFUSAL) < 0 ||
                PyModule_AddIntConstant(module, "INPUT_UNSET", GRT_INPUT_UNSET) < 0 ||
                PyModule_AddIntConstant(module, "INPUT_CALLED", GRT_INPUT_CALLED) < 0 ||
                PyModule_AddIntConstant(module, "INPUT_SET", GRT_INPUT_SET) < 0 ||
                PyModule_AddIntConstant(module, "INPUT_WEIGHT", GRT_INPUT_WEIGHT) < 0;
  return failed ? -1 : 0;
}

// Python 3.8 may call these before there is a state.
static int module_traverse(PyObject *module, visitproc visit, void *arg) {
  for (int i = 0; PyModule_GetState(module) && i < GRT_PY_HELD_COUNT; i++)
    Py_VISIT(held_by(module)[i]);
  return 0;
}

static int module_clear(PyObject *module) {
  for (int i = 0; PyModule_GetState(module) && i < GRT_PY_HELD_COUNT; i++)
    Py_CLEAR(held_by(module)[i]);
  return 0;
}

static void module_free(void *module) { (void)module_clear(module); }

static PyMethodDef functions[] = {
    {"configure", configure, METH_VARARGS, NULL},
    {"configure_ops", configure_ops, METH_O, NULL},
    {0},
};

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, GRT_PY_SLOT(module_exec)},
    {0, NULL},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "graphrt._core",
    .m_doc = "The C core of graphrt. Not a public interface.",
    .m_size = sizeof(grt_py_state),
    .m_methods = functions,
    .m_slots = slots,
    .m_traverse = module_traverse,
    .m_clear = module_clear,
    .m_free = module_free,
};

PyMODINIT_FUNC PyInit__core(void);
PyMODINIT_FUNC PyInit__core(void) { return PyModuleDef_Init(&definition); }
