// Writes TVM's binary formats, for the tests of their readers.
#ifndef GRT_TESTS_WRITER_H_
#define GRT_TESTS_WRITER_H_

#include "support.h"
#include "tvm/params.h"

// A zeroed one is empty.
typedef struct {
  uint8_t data[2048];
  size_t size;
} writer;

static inline grt_bytes written(const writer *out) { return (grt_bytes){out->data, out->size}; }

static inline void put(writer *out, const void *data, size_t size) {
  CHECK(size <= sizeof out->data - out->size);
  memcpy(out->data + out->size, data, size);
  out->size += size;
}

static inline void put_u64(writer *out, uint64_t value) { put(out, &value, sizeof value); }

static inline void put_array(writer *out, const void *items, size_t count, size_t item_size) {
  put_u64(out, count);
  put(out, items, count * item_size);
}

static inline void put_string(writer *out, const char *text) {
  put_array(out, text, strlen(text), 1);
}

// A counted list of strings.
#define PUT_STRINGS(out, ...) put_strings(out, (const char *[]){__VA_ARGS__, NULL})

static inline void put_strings(writer *out, const char *const *strings) {
  size_t count = 0;
  while (strings[count]) count++;
  put_u64(out, count);
  for (size_t i = 0; i < count; i++) put_string(out, strings[i]);
}

static inline void put_tensor(writer *out, grt_view like, const void *data, size_t bytes) {
  put_u64(out, 0xDD5E40F096B4A13F);
  put_u64(out, 0);
  put(out, (int32_t[]){GRT_CPU, 0, like.rank}, 3 * sizeof(int32_t));
  put(out, &like.dtype, sizeof like.dtype);
  for (int32_t i = 0; i < like.rank; i++) put_u64(out, (uint64_t)like.shape[i]);
  put_array(out, data, bytes, 1);
}

// The reverse, as far as the sanitizer can tell: uses all of the tensors that were read.
static inline void touch_params(const grt_tvm_params *params) {
  for (size_t i = 0; i < params->count; i++) {
    touch_string(params->items[i].name);
    touch(params->items[i].view.data, grt_view_bytes(&params->items[i].view));
  }
}

#endif  // GRT_TESTS_WRITER_H_
