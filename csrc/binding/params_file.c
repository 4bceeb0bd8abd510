#include "binding/params_file.h"

#include "binding/types.h"

int grt_py_params_open(PyObject *module, PyObject *blob, grt_py_params *out_file) {
  *out_file = (grt_py_params){0};
  grt_status status = GRT_OK;
  if (!PyObject_CheckBuffer(blob)) {
    status =
        grt_fail(GRT_BAD_TYPE,
                 "expected the bytes of a params file, as from open(path, 'rb').read(), got %s",
                 Py_TYPE(blob)->tp_name);
  } else if (PyObject_GetBuffer(blob, &out_file->buffer, PyBUF_SIMPLE) < 0) {
    return -1;
  } else {
    grt_bytes bytes = {out_file->buffer.buf, (size_t)out_file->buffer.len};
    status = grt_tvm_params_read_file(bytes, &out_file->arena, &out_file->params);
  }
  if (!status) return 0;
  grt_py_params_close(out_file);
  grt_py_raise(module, status);
  return -1;
}

void grt_py_params_close(grt_py_params *file) {
  grt_arena_release(&file->arena);
  PyBuffer_Release(&file->buffer);
}

static PyObject *copy_param(PyObject *module, const grt_tvm_param *param) {
  grt_tensor *tensor = NULL;
  grt_status status = grt_tensor_create(grt_cpu_device(), &param->view, &tensor);
  if (!status) status = grt_tensor_write(tensor, param->view.data);
  if (!status) return grt_py_wrap_tensor(module, tensor);
  grt_tensor_release(tensor);
  return grt_py_raise(module, status);
}

static PyObject *read_params(PyObject *module, PyObject *blob) {
  grt_py_params file;
  if (grt_py_params_open(module, blob, &file) < 0) return NULL;
  PyObject *arrays = PyDict_New();
  for (size_t i = 0; arrays && i < file.params.count; i++) {
    PyObject *name = grt_py_text(file.params.items[i].name);
    PyObject *array = name ? copy_param(module, &file.params.items[i]) : NULL;
    if (!array || PyDict_SetItem(arrays, name, array) < 0) Py_CLEAR(arrays);
    Py_XDECREF(name);
    Py_XDECREF(array);
  }
  grt_py_params_close(&file);
  return arrays;
}

PyMethodDef grt_py_params_functions[] = {
    {"read_params", read_params, METH_O, NULL},
    {0},
};
