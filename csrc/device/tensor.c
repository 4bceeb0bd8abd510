#include "device/tensor.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/pages.h"
#include "device/life_cycle.h"

grt_status grt_storage_create(grt_device *device, size_t bytes, grt_release_to release_to,
                              grt_storage **out_storage) {
  grt_storage *storage = NULL;
  GRT_TRY(grt_calloc(1, sizeof *storage, &storage));
  storage->device = device;
  grt_status status = grt_block_allocate(device, bytes, release_to, &storage->block);
  if (!status) storage->data = storage->block->data;
  if (!status && device == grt_cpu_device() && release_to == GRT_TO_DEVICE) {
    grt_zero_lazily(storage->data, bytes);  // A model's weights may come one by one, or be shared.
  } else if (!status) {
    // Even an empty request touches its block, as the allocator's ordering rule asks.
    status = device->ops->fill(device, storage->data, 0, bytes ? bytes : 1, GRT_DEFAULT_STREAM);
  }
  if (status) {
    grt_storage_release(storage);
    return status;
  }
  *out_storage = storage;
  return GRT_OK;
}

grt_status grt_settle_loans(grt_device *device, grt_status status) {
  if (!status || grt_status_code(status) != GRT_INTERRUPTED) {
    status = grt_status_first(status, device->ops->synchronize(device));
  }
  if (status && device->ops->is_busy) {
    (void)grt_lock_acquire(&device->loans_lock);
    device->has_unsettled_loans = true;
    grt_lock_release(&device->loans_lock);
  }
  return status;
}

// A late loan ends with a later one, since only such a call may run another library's deleter.
static void end_loan(grt_storage *storage) {
  grt_device *device = storage->device;
  (void)grt_lock_acquire(&device->loans_lock);
  const bool is_late = device->has_unsettled_loans && device->ops->is_busy(device);
  storage->next = device->late_loans;
  device->late_loans = is_late ? storage : NULL;
  device->has_unsettled_loans = is_late;
  grt_lock_release(&device->loans_lock);
  for (grt_storage *next = is_late ? NULL : storage, *ended; (ended = next);) {
    next = ended->next;
    ended->loan.give_back(ended->loan.owner);
    free(ended);
  }
}

void grt_storage_release(grt_storage *storage) {
  if (!storage || !grt_refcount_release(&storage->references)) return;
  if (storage->block) {
    grt_block_release(storage->device, storage->block, atomic_load(&storage->exported));
  }
  const bool is_parents = storage->device->place.type != GRT_CPU && grt_life_cycle_is_forked();
  if (storage->loan.give_back && !is_parents && !grt_life_cycle_is_ending()) {
    end_loan(storage);
  } else {
    free(storage);
  }
}

grt_status grt_tensor_over(grt_storage *storage, const grt_view *like, grt_tensor **out_tensor) {
  size_t bytes = 0;
  GRT_TRY(grt_view_check(like, GRT_BAD_ARGUMENT, &bytes));
  size_t shape_size = (size_t)like->rank * sizeof(int64_t);
  grt_tensor *tensor = NULL;
  GRT_TRY(grt_calloc(1, sizeof *tensor + shape_size, &tensor));
  if (shape_size) memcpy(tensor->extents, like->shape, shape_size);
  tensor->view = (grt_view){.data = storage->data,
                            .place = storage->device->place,
                            .rank = like->rank,
                            .dtype = like->dtype,
                            .shape = tensor->extents};
  grt_refcount_retain(&storage->references);
  tensor->storage = storage;
  *out_tensor = tensor;
  return GRT_OK;
}

grt_status grt_tensor_create(grt_device *device, const grt_view *like, grt_tensor **out_tensor) {
  size_t bytes = 0;
  GRT_TRY(grt_view_check(like, GRT_BAD_ARGUMENT, &bytes));
  grt_storage *storage = NULL;
  GRT_TRY(grt_storage_create(device, bytes, GRT_TO_CACHE, &storage));
  grt_status status = grt_tensor_over(storage, like, out_tensor);
  grt_storage_release(storage);
  return status;
}

grt_status grt_tensor_create_at(const grt_view *like, grt_tensor **out_tensor) {
  grt_device *device = NULL;
  GRT_TRY(grt_device_open(like->place, &device));
  return grt_tensor_create(device, like, out_tensor);
}

grt_status grt_tensor_borrow(const grt_view *view, grt_loan loan, grt_tensor **out_tensor) {
  size_t bytes = 0;
  GRT_TRY(grt_view_check(view, GRT_BAD_ARGUMENT, &bytes));
  if (!grt_view_is_compact(view)) {
    grt_view strides = {.rank = view->rank, .shape = view->strides};
    return grt_fail(GRT_BAD_ARGUMENT,
                    "expected a contiguous tensor, got shape %s with strides %s; "
                    "make a contiguous copy first",
                    grt_shape_text(view).chars, grt_shape_text(&strides).chars);
  }
  grt_device *device = NULL;
  GRT_TRY(grt_device_open(view->place, &device));
  grt_storage *storage = NULL;
  GRT_TRY(grt_calloc(1, sizeof *storage, &storage));
  storage->device = device;
  storage->data = view->data ? (char *)view->data + view->byte_offset : NULL;
  grt_status status = grt_tensor_over(storage, view, out_tensor);
  if (!status) storage->loan = loan;
  grt_storage_release(storage);
  return status;
}

grt_tensor *grt_tensor_retain(grt_tensor *tensor) {
  grt_refcount_retain(&tensor->references);
  return tensor;
}

void grt_tensor_release(grt_tensor *tensor) {
  if (!tensor || !grt_refcount_release(&tensor->references)) return;
  grt_storage_release(tensor->storage);
  free(tensor);
}

bool grt_tensor_release_may_wait(const grt_tensor *tensor) {
  const grt_storage *storage = tensor->storage;
  return storage->block && grt_block_release_may_wait(storage->device, storage->block);
}

static grt_status settle_loan(const grt_tensor *tensor) {
  return tensor->storage->block ? GRT_OK : grt_settle_loans(tensor->storage->device, GRT_OK);
}

static grt_status overwrite(grt_tensor *tensor, grt_device *from_device, const void *from) {
  grt_storage *storage = tensor->storage;
  if (storage->loan.read_only) return grt_fail(GRT_BAD_ARGUMENT, "the destination is read-only");
  grt_device *device = storage->device;
  // An upload may be only queued, and another library that has the address may read it on any
  // stream. The long part of that wait comes first, where an interruption changes nothing.
  const bool must_arrive =
      from_device != device && (!storage->block || atomic_load(&storage->exported));
  if (must_arrive) GRT_TRY(device->ops->synchronize(device));
  GRT_TRY(grt_device_transfer(device, tensor->view.data, from_device, from,
                              grt_view_bytes(&tensor->view)));
  atomic_store_explicit(&storage->written, true, memory_order_relaxed);
  return must_arrive ? grt_settle_loans(device, GRT_OK) : settle_loan(tensor);
}

grt_status grt_tensor_copy(grt_tensor *to, const grt_tensor *from) {
  GRT_TRY(grt_view_expect_size(&to->view, &from->view));
  GRT_TRY(overwrite(to, from->storage->device, from->view.data));
  return settle_loan(from);
}

grt_status grt_tensor_write(grt_tensor *tensor, const void *from) {
  return overwrite(tensor, grt_cpu_device(), from);
}

grt_status grt_tensor_read(const grt_tensor *tensor, void *to) {
  return grt_device_transfer(grt_cpu_device(), to, tensor->storage->device, tensor->view.data,
                             grt_view_bytes(&tensor->view));
}
