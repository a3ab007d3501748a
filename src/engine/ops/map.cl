// Any chain of elementwise layers: the epilogue does it all.
KERNEL {
#if IN_RUNS
  const float nothing[8] = {0};
  FOR_EACH(row, run) FINISH_RUN(y, nothing, row, run * 8, true)
#else
  FOR_EACH(row, column) PUT(y, row * COLUMNS + column, FINISH(0.0f, row, column));
#endif
}
