float blend(float *restrict out, const float *x, const float *y, int n) {
  for (int i = 0; i < n; i++)
    out[i] = 0.25f * x[i] + y[i];
  return 0;
}
