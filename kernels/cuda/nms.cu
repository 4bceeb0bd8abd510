// Exact greedy NMS on the GPU, in one launch whatever the problem.
//
// Each image gets a team of blocks (nms_team.cuh): the whole GPU if it is alone, one block if there
// are many. The team filters and ranks the candidates (nms_ranking.cuh), then goes down the ranks
// in rounds. A round sieves a batch against all that is kept (nms_sieve.cuh, nms_kept.cuh) and
// settles the first 1,024 survivors among themselves (nms_window.cuh). So the number of rounds
// follows the number kept and not the depth of any chain, and no table of all pairs is ever made.
//
// The limits in these files were chosen on an H200, on scenes like those of benchmarks/ops.
// tests/ops/test_nms_gpu_methods.py repeats them, to reach both sides of each.

#include <algorithm>

#include "kernels/cuda/nms_ranking.cuh"
#include "kernels/cuda/nms_window.cuh"

namespace grt {
namespace nms {
namespace {

// So few candidates take one block less time than several would spend in waiting for each other.
constexpr size_t kMaxForOneBlock = 256;

struct Scratch {
  TeamArrays<Counters> counters;
  Ranking ranking;
  Kept kept;
  Sieve sieve;
  Conflicts conflicts;

  Scratch(Arena &arena, size_t teams, const grt_nms_problem &problem) {
    counters.reserve(arena, teams, 1);
    ranking.reserve(arena, teams, problem);
    kept.reserve(arena, teams, problem);
    sieve.reserve(arena, teams, problem);
    conflicts.reserve(arena, teams, problem);
  }
};

// The batch that would fill a window, if candidates survive as often as the last round's were kept.
__device__ uint32_t next_batch_size(uint32_t consumed, uint32_t kept) {
  return min(consumed * kThreads / max(kept, 1u), kMaxBatch);
}

__device__ void suppress_image(const Image &image, const Scratch &scratch, Tiles &tiles) {
  Team team(scratch.counters[0]);
  const uint32_t count = scratch.ranking.run(team, image, tiles);
  const uint32_t most = min(size_t{count}, image.problem.max_output);
  const uint32_t slots = Kept::slots_for(most);
  scratch.kept.clear(slots);
  team.sync();

  uint32_t kept = 0, rank = 0, batch_size = kThreads;
  const auto ends_with = [&](uint32_t total) { return total == most || rank == count; };
  do {
    const Batch batch = {&scratch.ranking.ranked[rank], min(batch_size, count - rank)};
    if (kept > 0) scratch.sieve.run(team, image, tiles, batch, scratch.kept, kept, slots);
    const Window window = fill_window(image, tiles, batch);
    rank += window.consumed;
    scratch.conflicts.find(tiles, window, image.problem.iou_threshold);
    team.sync();

    if (Team::leads()) {
      uint32_t place;
      const uint32_t total = min(kept + scratch.conflicts.settle(window, &place), most);
      if (threadIdx.x == 0) {
        if (ends_with(total)) image.store_count(total);  // At once, since the host may be waiting.
        team.counters.kept = total;
        team.counters.undecided = 0;
      }
      if (place < total - kept) {
        image.store(kept + place, window.candidate);
        if (!ends_with(total)) scratch.kept.add(kept + place, tiles.items[warp()][lane()], slots);
      }
    }
    team.sync();

    batch_size = next_batch_size(window.consumed, team.counters.kept - kept);
    kept = team.counters.kept;
  } while (!ends_with(kept));
  image.pad(kept);
}

__global__ void __launch_bounds__(kThreads, 1) suppress(grt_nms_problem problem, Scratch scratch) {
  __shared__ Tiles tiles;
  for (size_t image = blockIdx.y; image < problem.images; image += gridDim.y) {
    suppress_image(Image(problem, image), scratch, tiles);
  }
}

// A row of blocks for each team, with at most one block for each multiprocessor.
cudaError_t choose_grid(const grt_nms_problem &problem, dim3 *out_grid) {
  int device, processors, cooperates;
  GRT_CUDA_TRY(cudaGetDevice(&device));
  GRT_CUDA_TRY(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, device));
  GRT_CUDA_TRY(cudaDeviceGetAttribute(&cooperates, cudaDevAttrCooperativeLaunch, device));
  const size_t candidates = problem.boxes_per_image * problem.classes;
  const size_t teams = std::min<size_t>(problem.images, processors);
  const bool shares = cooperates && candidates > kMaxForOneBlock;
  *out_grid = dim3(shares ? std::min<size_t>(processors / teams, tiles_of(candidates)) : 1, teams);
  return cudaSuccess;
}

cudaError_t measure(const grt_nms_problem &problem, size_t *out_size) {
  dim3 grid;
  GRT_CUDA_TRY(choose_grid(problem, &grid));
  Arena arena;
  Scratch(arena, grid.y, problem);
  *out_size = arena.size();
  return cudaSuccess;
}

cudaError_t run(grt_nms_problem problem, void *memory, cudaStream_t stream) {
  dim3 grid;
  GRT_CUDA_TRY(choose_grid(problem, &grid));
  Arena arena(memory);
  Scratch scratch(arena, grid.y, problem);
  void *arguments[] = {&problem, &scratch};
  // A context may own only some of the multiprocessors, as under MPS.
  for (; grid.x > 1; grid.x /= 2) {
    const cudaError_t error =
        cudaLaunchCooperativeKernel(suppress, grid, kThreads, arguments, 0, stream);
    if (error != cudaErrorCooperativeLaunchTooLarge) return error;
    cudaGetLastError();
  }
  return cudaLaunchKernel(suppress, grid, kThreads, arguments, 0, stream);
}

}  // namespace
}  // namespace nms
}  // namespace grt

grt_launch_result grt_cuda_nms_scratch(const grt_nms_problem *nms, size_t *out_size) {
  return grt::finish(grt::nms::measure(*nms, out_size));
}

grt_launch_result grt_cuda_nms(const grt_nms_problem *nms, void *scratch, void *stream) {
  return grt::finish(grt::nms::run(*nms, scratch, static_cast<cudaStream_t>(stream)));
}
