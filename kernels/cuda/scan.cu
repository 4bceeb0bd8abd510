// Running sums on the GPU.
//
// A short row takes one thread. A longer one is cut into chunks, with a block for each: one launch
// totals the chunks, and a second scans each, starting from the totals before it. Unlike CUB's
// single-pass scan, this adds floats in the same order on every run.

#include <cub/block/block_exchange.cuh>
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/chained.cuh"
#include "kernels/scan.h"

namespace grt {
namespace {

constexpr unsigned kThreads = 512;
constexpr unsigned kItems = 8;  // Per thread.
constexpr unsigned kTile = kThreads * kItems;
constexpr size_t kShortRow = 64;

// How rows are cut: into whole tiles, and into no more chunks than a block has threads.
struct Chunks {
  explicit Chunks(size_t row_length)
      : length(ceil_div(ceil_div(row_length, kTile), kThreads) * kTile),
        per_row(ceil_div(row_length, length)) {}

  uint32_t length, per_row;
};

// The sum of nothing. For floats that is -0, since adding +0 would lose the sign of a -0.
template <typename Sum>
__device__ Sum nothing() {
  return -Sum(0);
}

// Calls `visit` with a typed pointer to the row, so that its loops hold no switch.
template <typename Visitor>
__device__ void visit_row(const grt_scan_problem &scan, size_t row, Visitor visit) {
  const size_t start = row * scan.length;
  const bool is_float = scan.type.kind == GRT_SCALAR_FLOAT;
  if (scan.type.size == 1) {
    visit(static_cast<const uint8_t *>(scan.data) + start);
  } else if (scan.type.size == 4) {
    is_float ? visit(static_cast<const float *>(scan.data) + start)
             : visit(static_cast<const int32_t *>(scan.data) + start);
  } else {
    is_float ? visit(static_cast<const double *>(scan.data) + start)
             : visit(static_cast<const int64_t *>(scan.data) + start);
  }
}

// Loads the terms of the tile that starts at `base`, striped over the block's threads. An
// exclusive scan is the inclusive scan of the row moved one place to the right.
template <typename Sum>
__device__ void load_tile(const grt_scan_problem &scan, size_t row, uint32_t base,
                          Sum (&terms)[kItems]) {
  const uint32_t length = scan.length;
  const uint32_t shift = scan.exclusive;
  visit_row(scan, row, [&](const auto *data) {
#pragma unroll
    for (unsigned item = 0; item < kItems; ++item) {
      const uint32_t i = base + item * kThreads + threadIdx.x;
      terms[item] = i >= length ? nothing<Sum>() : i < shift ? Sum(0) : Sum(data[i - shift]);
    }
  });
}

template <typename Sum>
__global__ void scan_short_rows(grt_scan_problem scan) {
  await_earlier_work();
  const size_t row = thread_index();
  if (row >= scan.rows) return;
  Sum *const sums = static_cast<Sum *>(scan.sums) + row * scan.length;
  const uint32_t shift = scan.exclusive;
  visit_row(scan, row, [&](const auto *data) {
    Sum sum = nothing<Sum>();
#pragma unroll 1
    for (uint32_t i = 0; i < scan.length; ++i) {
      sum += i < shift ? Sum(0) : Sum(data[i - shift]);
      sums[i] = sum;
    }
  });
}

template <typename Sum>
using BlockScan = cub::BlockScan<Sum, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;

// For InclusiveScan, since CUB's InclusiveSum starts from +0.
struct Add {
  template <typename Sum>
  __device__ Sum operator()(Sum a, Sum b) const {
    return a + b;
  }
};

// Gives every thread the sum of all the threads' terms.
template <typename Sum>
__device__ Sum block_sum(Sum term) {
  __shared__ typename BlockScan<Sum>::TempStorage storage;
  Sum running, total;
  BlockScan<Sum>(storage).InclusiveScan(term, running, Add(), total);
  return total;
}

// The part of a row that a block works on.
struct Chunk {
  __device__ Chunk(const grt_scan_problem &scan, Chunks chunks)
      : row(blockIdx.x / chunks.per_row),
        number(blockIdx.x % chunks.per_row),
        begin(number * chunks.length),
        end(min(begin + chunks.length, static_cast<uint32_t>(scan.length))) {}

  uint32_t row, number, begin, end;
};

template <typename Sum>
__global__ void __launch_bounds__(kThreads)
    total_chunks(grt_scan_problem scan, Chunks chunks, Sum *totals) {
  await_earlier_work();
  const Chunk chunk(scan, chunks);
  Sum sum = nothing<Sum>();
  for (uint32_t base = chunk.begin; base < chunk.end; base += kTile) {
    Sum terms[kItems];
    load_tile(scan, chunk.row, base, terms);
#pragma unroll
    for (unsigned item = 0; item < kItems; ++item) sum += terms[item];
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) totals[blockIdx.x] = sum;
}

template <typename Sum>
__global__ void __launch_bounds__(kThreads)
    scan_chunks(grt_scan_problem scan, Chunks chunks, const Sum *totals) {
  using BlockExchange = cub::BlockExchange<Sum, kThreads, kItems>;
  __shared__ typename BlockExchange::TempStorage exchange_storage;
  __shared__ typename BlockScan<Sum>::TempStorage scan_storage;

  await_earlier_work();
  const Chunk chunk(scan, chunks);
  Sum carry = nothing<Sum>();
  if (chunk.number > 0) {
    const Sum *const row_totals = totals + chunk.row * chunks.per_row;
    carry = block_sum(threadIdx.x < chunk.number ? row_totals[threadIdx.x] : nothing<Sum>());
  }
  Sum *const sums = static_cast<Sum *>(scan.sums) + chunk.row * scan.length;
  for (uint32_t base = chunk.begin; base < chunk.end; base += kTile) {
    Sum terms[kItems];
    Sum total;
    load_tile(scan, chunk.row, base, terms);
    BlockExchange(exchange_storage).StripedToBlocked(terms, terms);
    BlockScan<Sum>(scan_storage).InclusiveScan(terms, terms, Add(), total);
    __syncthreads();
    BlockExchange(exchange_storage).BlockedToStriped(terms, terms);
#pragma unroll
    for (unsigned item = 0; item < kItems; ++item) {
      const uint32_t i = base + item * kThreads + threadIdx.x;
      if (i < chunk.end) sums[i] = carry + terms[item];
    }
    carry += total;
    __syncthreads();
  }
}

// The chunks' totals, if rows have several chunks.
void *take_totals(const grt_scan_problem &scan, Arena &arena) {
  const size_t per_row = Chunks(scan.length).per_row;
  return arena.take<char>(per_row > 1 ? scan.rows * per_row * scan.sum_type.size : 0);
}

template <typename Sum>
cudaError_t scan_rows(const grt_scan_problem &scan, void *scratch, cudaStream_t stream) {
  if (scan.length <= kShortRow) {
    return launch_chained(scan_short_rows<Sum>, thread_for_each(scan.rows, kThreads), stream, scan);
  }
  Arena arena(scratch);
  Sum *const totals = static_cast<Sum *>(take_totals(scan, arena));
  const Chunks chunks(scan.length);
  const Grid grid = {static_cast<unsigned>(scan.rows * chunks.per_row), kThreads};
  if (chunks.per_row > 1) {
    GRT_CUDA_TRY(launch_chained(total_chunks<Sum>, grid, stream, scan, chunks, totals));
  }
  return launch_chained(scan_chunks<Sum>, grid, stream, scan, chunks, totals);
}

}  // namespace
}  // namespace grt

size_t grt_cuda_scan_scratch(const grt_scan_problem *scan) {
  grt::Arena arena;
  grt::take_totals(*scan, arena);
  return arena.size();
}

grt_launch_result grt_cuda_scan(const grt_scan_problem *scan, void *scratch, void *stream) {
  using grt::scan_rows;
  // Integers are summed as unsigned: the bits are the same, and overflow is defined.
  const bool wide = scan->sum_type.size == 8;
  const auto method = scan->sum_type.kind == GRT_SCALAR_FLOAT
                          ? (wide ? scan_rows<double> : scan_rows<float>)
                          : (wide ? scan_rows<uint64_t> : scan_rows<uint32_t>);
  return grt::finish(method(*scan, scratch, static_cast<cudaStream_t>(stream)));
}
