// A number that GPU work posts to the host, in mapped memory, so that no copy has to be queued.
#ifndef GRT_DEVICE_CUDA_MAILBOX_H
#define GRT_DEVICE_CUDA_MAILBOX_H

#include <stdint.h>

#include "base/status.h"
#include "device/device.h"

// Queues work on `stream` that writes one number, at least 0, to the device address `mailbox`.
// If it fails, it has queued nothing that writes there.
typedef grt_status (*grt_queue_sender)(void *argument, int64_t *mailbox);

// Calls `queue` and waits for its number. The rest of that work may still be running on return.
// `gpu` is entered. Fails with GRT_UNSUPPORTED, having queued nothing, if `stream` is being
// captured, with `capture_advice` in the message. Thread-safe.
GRT_MUST_USE grt_status grt_cuda_receive(grt_device *gpu, grt_stream stream, grt_queue_sender queue,
                                         void *argument, const char *capture_advice,
                                         int64_t *out_number);

#endif
