// NumPy arrays to and from the bytes of a tensor. The only user of NumPy's C API.
#ifndef GRT_BINDING_HOST_ARRAY_H
#define GRT_BINDING_HOST_ARRAY_H

#include "binding/module.h"
#include "device/view.h"

int grt_py_import_numpy(void);

// An array whose memory is `value` as `view` stores it. The value is cast as NumPy casts, and must
// have the view's shape. Errors start with `input`, the name of a graph input, unless it is NULL.
PyObject *grt_py_array_from(PyObject *module, PyObject *value, const grt_view *view,
                            const char *input, const void **out_data);

// A new array with room for the view's bytes, to be filled and passed to grt_py_array_finish.
PyObject *grt_py_array_for(const grt_view *view, void **out_data);

// Consumes that array, and returns the one that users see.
PyObject *grt_py_array_finish(PyObject *module, PyObject *array, const grt_view *view);

bool grt_py_is_array(PyObject *value);

// Views a NumPy array, or a copy if it is not compact, aligned and in this machine's byte order.
// `*out_array` is a new reference to the one that is viewed, or NULL if an exception was raised.
GRT_MUST_USE grt_status grt_py_array_view(PyObject *value, grt_view *out_view,
                                          PyObject **out_array);

// Shortens a vector that nobody else has seen. Returns -1 with an exception on failure.
int grt_py_array_truncate(PyObject *array, int64_t length);

PyObject *grt_py_shape(const grt_view *view);

#endif
