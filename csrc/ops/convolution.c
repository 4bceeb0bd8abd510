#include "ops/convolution.h"

#include "base/checked.h"
#include "ops/convolution_problem.h"

// Room for cuDNN's ranking, which may list an algorithm once for each math type.
#define MAX_RANKED (2 * GRT_CUDNN_CONVOLUTION_FWD_ALGO_COUNT)

typedef struct {
  void *descriptor, *data;
} operand;

typedef struct {
  const grt_cudnn *cudnn;
  const grt_cudnn_direction *calls;
  grt_run_context *context;
  grt_convolution_problem problem;
  void *handle, *convolution, *activation;
  operand x, w, y, bias;
  const operand *a, *b, *result;  // three of those, as the direction has them
} job;

static grt_status check(const job *self, int result) {
  return grt_gpu_library_check(&self->cudnn->base, self->context->gpu, result, "convolving");
}

static int describe_tensor(const job *self, const grt_convolution_tensor *tensor, operand *out) {
  return grt_cudnn_describe(self->cudnn, tensor->type, tensor->format, self->problem.axes + 2,
                            tensor->extents, &out->descriptor);
}

static int describe(job *self, double coefficient) {
  const grt_cudnn *cudnn = self->cudnn;
  const grt_convolution_problem *problem = &self->problem;
  int result = describe_tensor(self, &problem->x, &self->x);
  if (!result) result = describe_tensor(self, &problem->y, &self->y);
  if (!result) result = cudnn->cudnnCreateFilterDescriptor(&self->w.descriptor);
  if (!result) {
    result =
        cudnn->cudnnSetFilterNdDescriptor(self->w.descriptor, problem->w.type, problem->w.format,
                                          problem->axes + 2, problem->w.extents);
  }
  if (!result) result = cudnn->cudnnCreateConvolutionDescriptor(&self->convolution);
  if (result || problem->activation == GRT_CONVOLUTION_NONE) return result;
  result = describe_tensor(self, &problem->bias, &self->bias);
  if (!result) result = cudnn->cudnnCreateActivationDescriptor(&self->activation);
  return result ? result
                : cudnn->cudnnSetActivationDescriptor(self->activation, problem->activation,
                                                      GRT_CUDNN_NOT_PROPAGATE_NAN, coefficient);
}

static void destroy_descriptors(const job *self) {
  const grt_cudnn *cudnn = self->cudnn;
  void *const tensors[] = {self->x.descriptor, self->y.descriptor, self->bias.descriptor};
  for (size_t i = 0; i < GRT_COUNT_OF(tensors); i++) {
    if (tensors[i]) (void)cudnn->cudnnDestroyTensorDescriptor(tensors[i]);
  }
  if (self->w.descriptor) (void)cudnn->cudnnDestroyFilterDescriptor(self->w.descriptor);
  if (self->convolution) (void)cudnn->cudnnDestroyConvolutionDescriptor(self->convolution);
  if (self->activation) (void)cudnn->cudnnDestroyActivationDescriptor(self->activation);
}

static grt_status set_sum_type(const job *self, int sum_type) {
  const grt_cudnn *cudnn = self->cudnn;
  const grt_convolution_problem *problem = &self->problem;
  int result = cudnn->cudnnSetConvolutionNdDescriptor(self->convolution, problem->axes,
                                                      problem->padding, problem->stride,
                                                      problem->dilation, problem->mode, sum_type);
  if (!result) result = cudnn->cudnnSetConvolutionGroupCount(self->convolution, problem->groups);
  if (!result) result = cudnn->cudnnSetConvolutionMathType(self->convolution, problem->math);
  return check(self, result);
}

static int queue(const job *self, const grt_convolution_method *method, void *workspace) {
  const grt_cudnn *cudnn = self->cudnn;
  const void *one = grt_cudnn_factor(self->problem.y.type, true);
  const void *zero = grt_cudnn_factor(self->problem.y.type, false);
  const operand a = *self->a, b = *self->b, out = *self->result, bias = self->bias;
  if (method->is_fused) {
    return cudnn->cudnnConvolutionBiasActivationForward(
        self->handle, one, a.descriptor, a.data, b.descriptor, b.data, self->convolution,
        method->algorithm, workspace, method->workspace, zero, out.descriptor, out.data,
        bias.descriptor, bias.data, self->activation, out.descriptor, out.data);
  }
  int result = self->calls->run(self->handle, one, a.descriptor, a.data, b.descriptor, b.data,
                                self->convolution, method->algorithm, workspace, method->workspace,
                                zero, out.descriptor, out.data);
  if (result || self->problem.activation == GRT_CONVOLUTION_NONE) return result;
  result = cudnn->cudnnAddTensor(self->handle, one, bias.descriptor, bias.data, one, out.descriptor,
                                 out.data);
  if (result || self->problem.activation == GRT_CUDNN_ACTIVATION_IDENTITY) return result;
  return cudnn->cudnnActivationForward(self->handle, self->activation, one, out.descriptor,
                                       out.data, zero, out.descriptor, out.data);
}

// Needs the method's type of sums to have been set.
static grt_status run_method(const job *self, const grt_convolution_method *method) {
  grt_scratch *scratch = self->context->gpu_scratch;
  void *workspace = NULL;
  GRT_TRY(grt_scratch_take(scratch, method->workspace, &workspace));
  grt_status status = check(self, queue(self, method, workspace));
  return grt_status_first(status, grt_scratch_give_back(scratch, workspace));
}

static bool has_code(grt_status status, grt_code code) {
  return status && grt_status_code(status) == code;
}

// Whether another method might do better.
static bool is_refusal(grt_status status) {
  return has_code(status, GRT_DEVICE_FAILED) || has_code(status, GRT_OUT_OF_MEMORY);
}

// The outcome of two attempts. Of two refusals, a lack of memory is the one that a user can cure.
static grt_status after_refusal(grt_status refusal, grt_status next) {
  if (is_refusal(next) && has_code(refusal, GRT_OUT_OF_MEMORY)) {
    return grt_status_first(refusal, next);
  }
  grt_status_free(refusal);
  return next;
}

// cuDNN promises the fused call for these cases alone.
static bool can_fuse(int activation, int algorithm) {
  return activation == GRT_CUDNN_ACTIVATION_RELU ||
         (activation == GRT_CUDNN_ACTIVATION_IDENTITY &&
          algorithm == GRT_CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM);
}

// Only a run tells whether an algorithm works: cuDNN sizes workspaces for some that it then
// refuses.
static grt_status try_algorithm(const job *self, int algorithm, grt_convolution_method *method) {
  method->algorithm = algorithm;
  method->is_fused = can_fuse(self->problem.activation, algorithm);
  GRT_TRY(check(self, self->calls->size_workspace(
                          self->handle, self->a->descriptor, self->b->descriptor, self->convolution,
                          self->result->descriptor, algorithm, &method->workspace)));
  grt_status status = run_method(self, method);
  if (!method->is_fused || !has_code(status, GRT_DEVICE_FAILED)) return status;
  method->is_fused = false;
  return after_refusal(status, run_method(self, method));
}

// Tries the model's algorithm, then those that cuDNN ranks, then all others.
static grt_status try_sum_type(const job *self, int sum_type, grt_convolution_method *method) {
  method->sum_type = sum_type;
  GRT_TRY(set_sum_type(self, sum_type));
  const int wish = self->problem.algorithm;
  grt_status status = GRT_OK;
  unsigned tried = 0;
  if (wish != GRT_CONVOLUTION_NONE) {
    status = try_algorithm(self, wish, method);
    if (!is_refusal(status) || self->problem.insists) return status;
    tried = 1U << wish;
  }
  grt_cudnn_ranked ranked[MAX_RANKED];
  int ranked_count = 0;
  if (self->calls->rank(self->handle, self->a->descriptor, self->b->descriptor, self->convolution,
                        self->result->descriptor, MAX_RANKED, &ranked_count, ranked) != 0) {
    ranked_count = 0;
  }
  const int count =
      grt_convolution_algorithm_count((grt_convolve_direction)self->problem.direction);
  for (int i = 0; i < ranked_count + count; i++) {
    if (i < ranked_count && ranked[i].status != 0) continue;
    const int algorithm = i < ranked_count ? ranked[i].algo : i - ranked_count;
    if (algorithm < 0 || algorithm >= count || tried >> algorithm & 1) continue;
    tried |= 1U << algorithm;
    status = after_refusal(status, try_algorithm(self, algorithm, method));
    if (!is_refusal(status)) break;
  }
  return status;
}

static grt_status run_first_method_that_works(const job *self) {
  const int type = self->problem.x.type;
  const int usual_sum_type = type == GRT_CUDNN_DATA_HALF   ? GRT_CUDNN_DATA_FLOAT
                             : type == GRT_CUDNN_DATA_INT8 ? GRT_CUDNN_DATA_INT32
                                                           : type;
  grt_convolution_method method = {0};
  grt_status status = try_sum_type(self, self->problem.sum_type, &method);
  if (is_refusal(status) && usual_sum_type != self->problem.sum_type) {
    status = after_refusal(status, try_sum_type(self, usual_sum_type, &method));
  }
  return status ? status : grt_convolution_method_keep(&self->problem, &method);
}

static grt_status run(job *self, const grt_convolution *given) {
  GRT_TRY(check(self, describe(self, given->coefficient)));
  const grt_convolution_method *known = grt_convolution_method_find(&self->problem);
  if (known) {
    GRT_TRY(set_sum_type(self, known->sum_type));
    grt_status status = run_method(self, known);
    if (!has_code(status, GRT_OUT_OF_MEMORY)) return status;
    grt_status_free(status);
  }
  grt_status status = run_first_method_that_works(self);
  if (!has_code(status, GRT_DEVICE_FAILED)) return status;
  return grt_status_within(status, "no algorithm of cuDNN %zu takes x %s, w %s and y %s",
                           self->cudnn->version, grt_view_text(given->x).chars,
                           grt_view_text(given->w).chars, grt_view_text(given->y).chars);
}

grt_status grt_convolve_on_gpu(const grt_convolution *convolution, grt_run_context *context) {
  job self = {
      .context = context,
      .x.data = convolution->x->data,
      .w.data = convolution->w->data,
      .y.data = convolution->y->data,
      .bias.data = convolution->bias ? convolution->bias->data : NULL,
  };
  GRT_TRY(grt_convolution_problem_make(convolution, &self.problem));
  const grt_convolve_direction direction = convolution->direction;
  self.a = direction == GRT_CONVOLVE_BACKWARD_DATA ? &self.w : &self.x;
  self.b = direction == GRT_CONVOLVE_FORWARD ? &self.w : &self.y;
  self.result = direction == GRT_CONVOLVE_FORWARD         ? &self.y
                : direction == GRT_CONVOLVE_BACKWARD_DATA ? &self.x
                                                          : &self.w;
  grt_scratch *unused = NULL;
  GRT_TRY(grt_run_scratch(context, convolution->x->place, &unused));
  GRT_TRY(direction == GRT_CONVOLVE_BACKWARD_FILTER ? grt_cudnn_open_for_training(&self.cudnn)
                                                    : grt_cudnn_open(&self.cudnn));
  self.calls = &self.cudnn->directions[direction];
  GRT_TRY(grt_gpu_library_handle(&self.cudnn->base, context->gpu, context->stream, &self.handle));
  grt_status status = run(&self, convolution);
  destroy_descriptors(&self);
  return status;
}
