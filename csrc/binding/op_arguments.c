// The arguments of graphrt.ops that are not arrays.
#include "binding/op_call.h"

// Replaces the exception of a failed conversion. Others, such as Ctrl-C, stay raised.
static grt_status refuse(PyObject *value, const char *name, const char *expected) {
  if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) PyErr_Clear();
  return grt_fail(GRT_BAD_TYPE, "%s: expected %s, got a value of type %s", name, expected,
                  Py_TYPE(value)->tp_name);
}

grt_status grt_py_integer(PyObject *value, const char *name, int64_t *out_integer) {
  // As in argsort(x, True), a bool is meant for another argument.
  if (PyBool_Check(value)) return refuse(value, name, "an integer");
  *out_integer = PyNumber_AsSsize_t(value, NULL);
  return *out_integer == -1 && PyErr_Occurred() ? refuse(value, name, "an integer") : GRT_OK;
}

grt_status grt_py_number(PyObject *value, const char *name, double *out_number) {
  *out_number = PyFloat_AsDouble(value);
  return *out_number == -1 && PyErr_Occurred() ? refuse(value, name, "a float") : GRT_OK;
}

grt_status grt_py_flag(PyObject *value, const char *name, bool *out_flag) {
  // Python would take "false" as true.
  const int truth = PyNumber_Check(value) ? PyObject_IsTrue(value) : -1;
  *out_flag = truth > 0;
  return truth < 0 ? refuse(value, name, "a bool") : GRT_OK;
}
