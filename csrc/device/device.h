// The interface to a device's memory and streams.
//
// Ordering. Every stream that a device creates is ordered, both ways, with its default stream, as
// CUDA's blocking streams are: work on the default stream starts after all that was queued before
// it on any of them, and holds up all that is queued later. Transfers go on the default stream, so
// they need no further ordering, and neither do other libraries that use it.
#ifndef GRT_DEVICE_DEVICE_H
#define GRT_DEVICE_DEVICE_H

#include <stddef.h>

#include "base/status.h"
#include "device/allocator.h"
#include "device/tasks.h"
#include "device/view.h"

// Of all device memory. Compiled operators assume up to 128 on the CPU and 256 on CUDA.
#define GRT_ALIGNMENT 256

typedef struct grt_stream_handle *grt_stream;  // a CUstream on CUDA
#define GRT_DEFAULT_STREAM ((grt_stream)NULL)

typedef struct grt_recording_handle *grt_recording;  // a CUgraphExec on CUDA
typedef grt_status (*grt_queue_work)(void *argument, grt_stream stream);
typedef grt_status (*grt_queue_task)(void *argument, size_t task, grt_stream stream);

// All entries are thread-safe. Those that return no status may run at any time, and are never
// interrupted. The others may be, where they wait.
typedef struct {
  // Gives NULL when the device is full. `bytes` is never 0.
  grt_status (*allocate)(grt_device *device, size_t bytes, void **out_data);
  // Waits first for the work of the device's own streams. False, with nothing freed, if that takes
  // long or the device cannot be called.
  bool (*free)(grt_device *device, void *data);

  grt_status (*fill)(grt_device *device, void *data, unsigned char byte, size_t bytes,
                     grt_stream stream);
  grt_status (*copy)(grt_device *device, void *to, const void *from, size_t bytes,
                     grt_stream stream);
  // From and to the host, on the default stream. They return once the host memory is done with.
  grt_status (*upload)(grt_device *device, void *to, const void *from, size_t bytes);
  grt_status (*download)(grt_device *device, void *to, const void *from, size_t bytes);
  // Waits for the default stream, and so for all the device's streams.
  grt_status (*synchronize)(grt_device *device);

  // The rest are NULL on a device whose work is done when the call returns.

  // What no program is using. False if that cannot be known.
  bool (*unused_memory)(grt_device *device, size_t *out_bytes);
  // Waits for every stream on the device, other libraries' too. False if it could not.
  bool (*drain)(grt_device *device);
  // Whether work on its own streams is still running. It does not wait, but notices a loss.
  bool (*is_busy)(grt_device *device);

  // Kernels can be launched on the calling thread between these two. Pairs may nest.
  grt_status (*enter)(grt_device *device);
  void (*leave)(grt_device *device);

  grt_status (*stream_create)(grt_device *device, grt_stream *out_stream);
  // Its work need not have ended, nor that of a recording.
  void (*stream_destroy)(grt_device *device, grt_stream stream);
  // Makes `second` wait for all that is queued so far on `first`. One of them is the default
  // stream. If the other is being captured, nothing runs on it now, and nothing is done.
  grt_status (*order_streams)(grt_device *device, grt_stream first, grt_stream second);

  // Calls `work` and waits for what it has queued, and blames it for a fault that comes meanwhile.
  // The device has been entered, and all earlier work is done.
  grt_status (*run_watched)(grt_device *device, grt_queue_work work, void *argument,
                            grt_stream stream);
  // The same, and gives the time that the device spent on it. The host's time in `work` is left
  // out, unless that is long.
  grt_status (*run_timed)(grt_device *device, grt_queue_work work, void *argument,
                          grt_stream stream, double *out_seconds);

  // Notes what `work` queues on the stream it is given, without running any of it.
  grt_status (*record)(grt_device *device, grt_queue_work work, void *argument,
                       grt_recording *out_recording);
  // The same for each task in turn. A replay keeps only the order that the tasks ask for.
  grt_status (*record_tasks)(grt_device *device, const grt_tasks *tasks, grt_queue_task queue,
                             void *argument, grt_recording *out_recording);
  grt_status (*replay)(grt_device *device, grt_recording recording, grt_stream stream);
  void (*recording_destroy)(grt_device *device, grt_recording recording);
} grt_device_ops;

// Lives as long as the process, so memory can be released in any order.
struct grt_device {
  const grt_device_ops *ops;
  grt_place place;
  grt_allocator allocator;
  // See grt_settle_loans in device/tensor.h.
  grt_lock loans_lock;  // guards the two below
  bool has_unsettled_loans;
  struct grt_storage *late_loans;
};

grt_device *grt_cpu_device(void);

// Starts the device at first use. The failure says why it is not there.
GRT_MUST_USE grt_status grt_device_open(grt_place place, grt_device **out_device);

// The same without starting it. Until it is started, only its allocator's figures, cache and limit
// may be used.
GRT_MUST_USE grt_status grt_device_at(grt_place place, grt_device **out_device);

// Copies between any two devices, in order with the default stream of each.
GRT_MUST_USE grt_status grt_device_transfer(grt_device *to_device, void *to,
                                            grt_device *from_device, const void *from,
                                            size_t bytes);

#endif
