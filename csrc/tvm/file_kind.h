// Recognises the files that get passed in place of another.
#ifndef GRT_TVM_FILE_KIND_H
#define GRT_TVM_FILE_KIND_H

#include "base/bytes.h"

// Words that can follow "got", with advice where there is some. NULL if the kind is unknown.
const char *grt_tvm_file_kind(grt_bytes file);

#endif
