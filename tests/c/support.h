// What the core's tests share: checks on statuses, damaged input and a host that runs out of
// memory.
#ifndef GRT_TESTS_SUPPORT_H_
#define GRT_TESTS_SUPPORT_H_

#include "base/bytes.h"
#include "base/status.h"
#include "check.h"
#include "device/view.h"

#define CHECK_OK(call) check_ok(__FILE__, __LINE__, #call, call)
// The call must fail with `code`, and with `fragment` in its message.
#define CHECK_FAILS(call, code, fragment) \
  check_fails(__FILE__, __LINE__, #call, call, code, fragment)

#define FLOAT32 ((grt_dtype){GRT_FLOAT, 32, 1})
// A float32 view, without data, of the extents given.
#define FLOATS(...)                                                        \
  ((grt_view){.dtype = FLOAT32,                                            \
              .rank = (int32_t)COUNT_OF(((const int64_t[]){__VA_ARGS__})), \
              .shape = (const int64_t[]){__VA_ARGS__}})

static inline void check_ok(const char *file, int line, const char *what, grt_status status) {
  if (status) check_fail(file, line, "%s failed: %s", what, grt_status_message(status));
}

void check_fails(const char *file, int line, const char *what, grt_status status, grt_code code,
                 const char *fragment);

static inline grt_bytes bytes_of(const char *text) {
  return (grt_bytes){(const uint8_t *)text, strlen(text)};
}

// The path of a library that tests.mk has built beside the test programs.
grt_text library_path(const char *name);

// Reads a format, uses all that it has read, and releases it. The bytes are a private copy, whose
// ends the sanitizer guards.
typedef grt_status (*format_reader)(uint8_t *data, size_t size);

// Calls `read` on a copy of `bytes`.
grt_status read_copy(format_reader read, grt_bytes bytes);

// `valid` must be accepted, and every shorter part of it refused as a bad file.
void check_truncations(format_reader read, grt_bytes valid);

// Reads `count` randomly damaged copies of `valid`. Each may be accepted or refused, and both must
// happen; the sanitizers judge the rest.
void check_mutations(format_reader read, grt_bytes valid, int count);

// Reads every byte, so that the sanitizer sees a span that leaves its buffer.
void touch(const void *data, size_t size);
void touch_string(const char *text);

// Makes one host allocation fail, after `successes` others. A negative number makes none fail.
void fail_host_allocation(long successes);

// Repeats `attempt`, failing its first host allocation, then its second, and so on to the last.
// Each time it must either do without or report the lack of memory.
void check_out_of_memory(grt_status (*attempt)(void));

#endif  // GRT_TESTS_SUPPORT_H_
