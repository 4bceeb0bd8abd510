// One call of a function of graphrt.ops: its arrays, whichever library they come from, its other
// arguments, and the context in which its operator runs.
//
// The first input decides the device, the stream and the library of the outputs and of GPU scratch.
// A failure below may stand for a Python exception that is already raised, which then wins.
#ifndef GRT_BINDING_OP_CALL_H
#define GRT_BINDING_OP_CALL_H

#include "binding/module.h"
#include "device/view.h"
#include "ops/op.h"

typedef struct grt_py_call grt_py_call;

// Reads its inputs, then makes its outputs, then runs an operator.
typedef grt_status (*grt_py_op)(grt_py_call *call, PyObject *const *args);

// Returns the outputs of `op`, in the order they were made: the only one, or a tuple.
PyObject *grt_py_call_op(PyObject *module, grt_py_op op, PyObject *const *args, Py_ssize_t count,
                         Py_ssize_t expected_count);

// Defines `function`, for METH_FASTCALL, which passes exactly `arity` arguments to `op`.
#define GRT_PY_DEFINE_OP(function, op, arity)                                            \
  static PyObject *function(PyObject *module, PyObject *const *args, Py_ssize_t count) { \
    return grt_py_call_op(module, op, args, count, arity);                               \
  }

#define GRT_PY_METHOD(function) ((PyCFunction)(void (*)(void))(function))

// Views are compact and aligned, and last as long as the call. `name` is the argument's.

// `types` is a set of GRT_TYPES_ bits. The memory is the caller's own if its layout allows.
GRT_MUST_USE grt_status grt_py_call_input(grt_py_call *call, PyObject *value, const char *name,
                                          int types, const grt_view **out_view);

// Its contents are undefined.
GRT_MUST_USE grt_status grt_py_call_output(grt_py_call *call, grt_dtype dtype, int rank,
                                           const int64_t *shape, const grt_view **out_view);

// Calls `run` without the GIL. The context has a GPU if, and only if, the arrays are on one.
GRT_MUST_USE grt_status grt_py_call_run(grt_py_call *call,
                                        grt_status (*run)(void *argument, grt_run_context *context),
                                        void *argument);

// Cuts the last output, a vector, down to its first `length` elements.
GRT_MUST_USE grt_status grt_py_call_truncate(grt_py_call *call, int64_t length);

// An integer beyond 64 bits is clamped.
GRT_MUST_USE grt_status grt_py_integer(PyObject *value, const char *name, int64_t *out_integer);
GRT_MUST_USE grt_status grt_py_number(PyObject *value, const char *name, double *out_number);
GRT_MUST_USE grt_status grt_py_flag(PyObject *value, const char *name, bool *out_flag);

#endif
