#include "tvm/file_kind.h"

#include <string.h>

#include "base/checked.h"

#define SIGNATURE(literal) literal, sizeof(literal) - 1

const char *grt_tvm_file_kind(grt_bytes file) {
  static const struct {
    size_t offset;
    const char *signature;
    size_t size;
    const char *kind;
  } kinds[] = {
      {0, SIGNATURE("\177ELF"), "a library, which is for load_module"},
      {0, SIGNATURE("\xB7\x9C\x04\x05"), "a params file, which is for load_params"},
      {0, SIGNATURE("{"), "JSON; a graph is for graph_executor.create"},
      {0, SIGNATURE("\x1F\x8B"),
       "a compressed archive; unpack it, and link its code with `c++ -shared -fPIC`"},
      {257, SIGNATURE("ustar"), "a tar archive; unpack it"},
      {0, SIGNATURE("PK\x03\x04"), "a zip archive"},
      {0, SIGNATURE("MZ"), "a Windows library"},
      {0, SIGNATURE("\xCF\xFA\xED\xFE"), "a macOS library"},
      {0, SIGNATURE("\x12\x01\0\0\0\0\0\0"),
       "MXNet's params file, from before TVM compiled the model"},
      {0, SIGNATURE("version https://git-lfs"),
       "a Git LFS pointer; fetch the file with `git lfs pull`"},
  };
  for (size_t i = 0; i < GRT_COUNT_OF(kinds); i++) {
    if (file.size >= kinds[i].offset + kinds[i].size &&
        memcmp(file.data + kinds[i].offset, kinds[i].signature, kinds[i].size) == 0) {
      return kinds[i].kind;
    }
  }
  return file.size ? NULL : "an empty file";
}
