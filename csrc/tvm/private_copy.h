// A copy of a file in memory that can be edited and then loaded as a library.
//
// Each copy is a library of its own to the system's loader, with its own variables, whatever else
// has loaded the same file and whatever becomes of that file.
#ifndef GRT_TVM_PRIVATE_COPY_H
#define GRT_TVM_PRIVATE_COPY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

// In the message of a failure that is the system's loader's, which another machine may not have.
#define GRT_LOADER_REFUSAL "the system cannot load the library"

typedef struct {
  uint8_t *image;  // the file's bytes, readable until release and writable until they are loaded
  size_t size;
  bool has_descriptor;
  int descriptor;
  void *handle;           // from dlopen
  uintptr_t base;         // added to a link-time address, gives the loaded one
  unsigned forks_before;  // how often the process had forked when the copy was made
} grt_private_copy;

// Fills a zeroed copy, which the caller releases whatever the result. Of a file that is no library,
// it takes only enough to tell its kind.
GRT_MUST_USE grt_status grt_private_copy_read(const char *path, grt_private_copy *copy);

// Runs the library's constructors. Every import must resolve now.
GRT_MUST_USE grt_status grt_private_copy_load(grt_private_copy *copy);

// In place of loading, for a copy that has no code.
void grt_private_copy_keep_as_data(grt_private_copy *copy);

// Gives the system back the whole pages of a part of a loaded copy's image, which then read as
// zeros. False, with nothing done, if there is none or the process has forked since the copy was
// made. Thread-safe.
bool grt_private_copy_discard(grt_private_copy *copy, const uint8_t *start, size_t size);

void grt_private_copy_release(grt_private_copy *copy);

#endif
