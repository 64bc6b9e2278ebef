/* Times KERNEL as an ordinary program would, and prints the median nanoseconds for one call.
   Every kernel takes the same arguments, whether or not it uses them. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BATCHES = 401, CALLS = 100 };

float KERNEL(float *restrict out, const float *x, const float *y, int n);

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static float *random_floats(void) {
  float *values = aligned_alloc(4096, 2 * TRIPS * sizeof *values);
  for (int i = 0; i < 2 * TRIPS; i++) values[i] = 2.0f * rand() / (float)RAND_MAX - 1;
  return values;
}

static int by_size(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(void) {
  float *out = random_floats(), *x = random_floats(), *y = random_floats();
  double times[BATCHES];
  for (int batch = 0; batch < BATCHES; batch++) {
    double start = now();
    for (int call = 0; call < CALLS; call++) KERNEL(out, x, y, TRIPS);
    times[batch] = (now() - start) / CALLS;
  }
  qsort(times, BATCHES, sizeof *times, by_size);
  printf("%f\n", times[BATCHES / 2]);
}
