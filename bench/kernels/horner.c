float horner(float *restrict out, const float *x, const float *y, int n) {
  for (int i = 0; i < n; i++)
    out[i] = (((0.2f * x[i] + 0.3f) * x[i] + 0.5f) * x[i] + 0.7f) * x[i] + 1.1f;
  return 0;
}
