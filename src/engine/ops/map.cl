// Any chain of elementwise layers: the epilogue does it all.
KERNEL(OUTPUT y PARAMETERS) {
  FOR_EACH(row, column) y[row * COLUMNS + column] = FINISH(0.0f, row, column);
}
