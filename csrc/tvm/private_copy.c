#include "tvm/private_copy.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/spare_memory.h"
#include "base/text.h"
#include "device/device.h"
#include "tvm/file_kind.h"

enum { MEMFD_CLOSE_ON_EXEC = 0x01, MEMFD_EXECUTABLE = 0x10 };

// A library may be loaded where another thread's was unloaded. The loader's own lock orders the
// two, but ThreadSanitizer cannot see that lock, so each load and unload also passes through this.
static atomic_uint loader_turns;

static atomic_uint forks;

static void note_fork(void) { atomic_fetch_add(&forks, 1); }

__attribute__((constructor)) static void watch_forks(void) {
  (void)pthread_atfork(note_fork, NULL, NULL);
}

static grt_status system_failure(const char *action) {
  int error = errno;
  grt_code code = error == ENOMEM || error == ENOSPC ? GRT_OUT_OF_MEMORY : GRT_BAD_FILE;
  return grt_fail(code, "cannot %s: %s", action, strerror(error));
}

// A file with no name: in memory or, where the system forbids that, in the temporary folder.
static int create_nameless_file(void) {
  const char *label = "graphrt-model";
  long descriptor = syscall(SYS_memfd_create, label, MEMFD_CLOSE_ON_EXEC | MEMFD_EXECUTABLE);
  if (descriptor < 0 && errno == EINVAL) {  // before Linux 6.3 all are executable
    descriptor = syscall(SYS_memfd_create, label, MEMFD_CLOSE_ON_EXEC);
  }
  if (descriptor >= 0) return (int)descriptor;
  const char *folder = getenv("TMPDIR");
  return open(folder && *folder ? folder : "/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0700);
}

static size_t bytes_to_copy(int source, size_t file_size) {
  uint8_t start[GRT_TVM_FILE_KIND_BYTES];
  const ssize_t size = pread(source, start, sizeof start, 0);
  const bool is_library =
      size > 0 && grt_tvm_file_role_of((grt_bytes){start, (size_t)size}) == GRT_TVM_LIBRARY_FILE;
  return is_library ? file_size : grt_lesser(file_size, GRT_TVM_FILE_KIND_BYTES);
}

static grt_status copy_from(int source, grt_private_copy *copy) {
  struct stat about;
  if (fstat(source, &about) != 0) return system_failure("read the file");
  if (!S_ISREG(about.st_mode)) {
    return grt_fail(GRT_BAD_FILE, "expected a shared library (.so), got %s",
                    S_ISDIR(about.st_mode) ? "a directory" : "a device or a pipe");
  }
  size_t wanted = bytes_to_copy(source, (size_t)about.st_size);
  GRT_TRY(grt_spare_memory_expect(wanted, grt_allocator_stats(grt_cpu_device()).in_use,
                                  "a private copy"));
  copy->descriptor = create_nameless_file();
  copy->has_descriptor = copy->descriptor >= 0;
  if (!copy->has_descriptor) return system_failure("make a private copy");

  size_t size = 0;
  while (size < wanted) {
    ssize_t sent = sendfile(copy->descriptor, source, NULL, wanted - size);
    if (sent == 0) break;
    if (sent > 0) size += (size_t)sent;
    if (sent < 0 && errno != EINTR) return system_failure("read the file");
  }
  if (size == 0) return GRT_OK;
  void *image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, copy->descriptor, 0);
  if (image == MAP_FAILED) return system_failure("map a private copy");
  copy->image = image;
  copy->size = size;
  return GRT_OK;
}

grt_status grt_private_copy_read(const char *path, grt_private_copy *copy) {
  copy->forks_before = atomic_load(&forks);
  int source = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (source < 0) return system_failure("open the file");
  grt_status status = copy_from(source, copy);
  (void)close(source);
  return status;
}

// dlopen answers a name that it has seen with the earlier library, and descriptor numbers come
// round again. So the path also spells out the file's inode number, in steps that lead nowhere.
// The descriptor can then be closed, and libraries do not count against the limit of open files.
static grt_text unique_path(int descriptor, ino_t inode) {
  grt_text path = {0};
  grt_text_append(&path, "/proc/self/fd/");
  for (; inode; inode >>= 1) grt_text_append(&path, inode & 1 ? "./" : "/");
  grt_text_append(&path, "%d", descriptor);
  return path;
}

static void close_descriptor(grt_private_copy *copy) {
  if (copy->has_descriptor) (void)close(copy->descriptor);
  copy->has_descriptor = false;
}

void grt_private_copy_keep_as_data(grt_private_copy *copy) { close_descriptor(copy); }

grt_status grt_private_copy_load(grt_private_copy *copy) {
  struct stat about;
  if (fstat(copy->descriptor, &about) != 0 || mprotect(copy->image, copy->size, PROT_READ) != 0) {
    return system_failure("prepare the private copy");
  }
  grt_text path = unique_path(copy->descriptor, about.st_ino);
  copy->handle = dlopen(path.chars, RTLD_NOW | RTLD_LOCAL);
  atomic_fetch_add(&loader_turns, 1);
  close_descriptor(copy);
  struct link_map *map = NULL;
  if (!copy->handle || dlinfo(copy->handle, RTLD_DI_LINKMAP, (void *)&map) != 0) {
    const char *reason = dlerror();
    if (strncmp(reason, path.chars, path.length) == 0) {
      reason += path.length + strspn(reason + path.length, ": ");
    }
    return grt_fail(GRT_BAD_FILE, GRT_LOADER_REFUSAL ": %s", reason);
  }
  copy->base = map->l_addr;
  return GRT_OK;
}

bool grt_private_copy_discard(grt_private_copy *copy, const uint8_t *start, size_t size) {
  // A parent and its children have the one file between them.
  if (copy->forks_before != atomic_load(&forks)) return false;
  const size_t page = (size_t)sysconf(_SC_PAGESIZE);
  const size_t offset = (size_t)(start - copy->image);
  const size_t first = grt_round_up(offset, page);
  const size_t end = (offset + size) / page * page;
  if (first >= end) return false;
  uint8_t *pages = copy->image + first;
  // On older kernels only a writable mapping can free its file's pages.
  if (mprotect(pages, end - first, PROT_READ | PROT_WRITE) != 0) return false;
  (void)madvise(pages, end - first, MADV_REMOVE);
  (void)mprotect(pages, end - first, PROT_READ);
  return true;
}

void grt_private_copy_release(grt_private_copy *copy) {
  atomic_fetch_add(&loader_turns, 1);
  if (copy->handle) (void)dlclose(copy->handle);
  if (copy->image) (void)munmap(copy->image, copy->size);
  close_descriptor(copy);
  *copy = (grt_private_copy){0};
}
