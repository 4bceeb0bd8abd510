// An entry is named by the digest of its key, and holds a finding and then a digest of both.
#include "base/finding_cache.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/checked.h"
#include "base/clock.h"
#include "base/sha256.h"
#include "base/text.h"

typedef struct {
  grt_digest key;
  char path[PATH_MAX];
} entry;

static void add_part(grt_sha256 *hash, const void *data, uint64_t size) {
  grt_sha256_add(hash, &size, sizeof size);
  grt_sha256_add(hash, data, size);
}

static grt_digest digest_of(const char *version, const grt_finding_key *key) {
  grt_sha256 hash = grt_sha256_start();
  add_part(&hash, version, strlen(version));
  for (size_t i = 0; i < GRT_COUNT_OF(key->parts); i++) {
    add_part(&hash, key->parts[i].data, key->parts[i].size);
  }
  return grt_sha256_finish(&hash);
}

static grt_digest seal_of(const entry *place, const void *finding, size_t size) {
  grt_sha256 hash = grt_sha256_start();
  add_part(&hash, place->key.bytes, sizeof place->key.bytes);
  add_part(&hash, finding, size);
  return grt_sha256_finish(&hash);
}

static bool locate(const grt_finding_cache *cache, const grt_finding_key *key, entry *out_entry) {
  if (!*cache->folder.path) return false;
  out_entry->key = digest_of(cache->version, key);
  grt_text name = {0};
  for (size_t i = 0; i < sizeof out_entry->key.bytes; i++) {
    grt_text_append(&name, "%02x", out_entry->key.bytes[i]);
  }
  return snprintf(out_entry->path, PATH_MAX, "%s/findings/%s", cache->folder.path, name.chars) <
         PATH_MAX;
}

bool grt_finding_cache_find(const grt_finding_cache *cache, const grt_finding_key *key, size_t size,
                            void *out_finding) {
  entry place;
  const int file =
      locate(cache, key, &place) ? open(place.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
  if (file < 0) return false;
  bool is_found = false;
  // One more byte shows an entry that is too long.
  const size_t whole = size + sizeof(grt_digest);
  uint8_t *contents = malloc(whole + 1);
  if (contents && read(file, contents, whole + 1) == (ssize_t)whole) {
    const grt_digest seal = seal_of(&place, contents, size);
    is_found = memcmp(contents + size, seal.bytes, sizeof seal.bytes) == 0;
    if (is_found) memcpy(out_finding, contents, size);
  }
  free(contents);
  (void)close(file);
  return is_found;
}

static void make_folders_above(char *path) {
  for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    (void)mkdir(path, 0777);
    *slash = '/';
  }
}

// Others see all of the entry or none, since it gets its name last.
void grt_finding_cache_keep(const grt_finding_cache *cache, const grt_finding_key *key,
                            grt_bytes finding) {
  entry place;
  char partial[PATH_MAX];
  if (!locate(cache, key, &place) ||
      snprintf(partial, PATH_MAX, "%s.%d.%lld.partial", place.path, (int)getpid(),
               (long long)grt_nanoseconds()) >= PATH_MAX) {
    return;
  }
  make_folders_above(place.path);
  const int file = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return;
  grt_digest seal = seal_of(&place, finding.data, finding.size);
  const struct iovec parts[] = {{(void *)finding.data, finding.size}, {&seal, sizeof seal}};
  const bool is_whole = writev(file, parts, 2) == (ssize_t)(finding.size + sizeof seal);
  if (close(file) != 0 || !is_whole || rename(partial, place.path) != 0) (void)unlink(partial);
}
