// Reads the attributes of a built-in operator. A failure is GRT_BAD_FILE, and names the key.
#ifndef GRT_OPS_BUILTIN_ATTRIBUTES_H
#define GRT_OPS_BUILTIN_ATTRIBUTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/json.h"
#include "base/status.h"

// Both ends belong to it.
typedef struct {
  int64_t least, most;
} grt_bounds;

GRT_MUST_USE grt_status grt_attribute_integer(const grt_json *object, const char *key,
                                              grt_bounds bounds, int64_t *out_value);

// A list of exactly `count`.
GRT_MUST_USE grt_status grt_attribute_integers(const grt_json *object, const char *key,
                                               grt_bounds bounds, size_t count,
                                               int64_t *out_values);

// A float32 is written as its bits, so that infinities and every digit come through.
GRT_MUST_USE grt_status grt_attribute_float(const grt_json *object, const char *key,
                                            float *out_value);

GRT_MUST_USE grt_status grt_attribute_flag(const grt_json *object, const char *key, bool *out_flag);

// A flag that is false unless it is given.
GRT_MUST_USE grt_status grt_attribute_option(const grt_json *object, const char *key,
                                             bool *out_flag);

// The position of a string among `count` names.
GRT_MUST_USE grt_status grt_attribute_choice(const grt_json *object, const char *key,
                                             const char *const *names, size_t count,
                                             int *out_position);

#endif
