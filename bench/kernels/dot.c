// flags -O2 -march=x86-64-v3 -ffast-math
float dot(float *restrict out, const float *x, const float *y, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += x[i] * y[i];
  return sum;
}
