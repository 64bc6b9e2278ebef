float ratio(float *restrict out, const float *x, const float *y, int n) {
  for (int i = 0; i < n; i++)
    out[i] = x[i] / (2 + y[i]);
  return 0;
}
