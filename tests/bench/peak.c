/* Prints how many f32 multiply-accumulates one core makes in a nanosecond, at best. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { kLanes = 16 };
#elif defined(__AVX__)
enum { kLanes = 8 };
#else
enum { kLanes = 4 };
#endif

/* Enough independent sums to fill the pipelines of up to three units. */
enum { kSums = 12, kSteps = 2000000, kTrials = 50 };

typedef float Vector __attribute__((vector_size(kLanes * sizeof(float))));

/* Volatile, so that the compiler can neither foresee nor drop the sums. */
static volatile Vector operand;

static double nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double trial(void) {
  const Vector factor = operand;
  Vector sums[kSums];
  for (int sum = 0; sum < kSums; ++sum)
    sums[sum] = operand;
  const double start = nanoseconds();
  for (int step = 0; step < kSteps; ++step)
    for (int sum = 0; sum < kSums; ++sum)
      sums[sum] = sums[sum] * factor + factor;
  for (int sum = 0; sum < kSums; ++sum)
    operand = sums[sum];
  return (double)kSteps * kSums * kLanes / (nanoseconds() - start);
}

int main(void) {
  double best = 0;
  for (int round = 0; round < kTrials; ++round) {
    const double rate = trial();
    best = rate > best ? rate : best;
  }
  printf("%f\n", best);
}
