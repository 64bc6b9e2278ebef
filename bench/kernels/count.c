float count(float *restrict out, const float *x, const float *y, int n) {
  int above = 0;
  for (int i = 0; i < n; i++)
    above += x[i] > y[i];
  return above;
}
