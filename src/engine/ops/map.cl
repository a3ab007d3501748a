// Any chain of elementwise layers: the epilogue does it all.
KERNEL {
  FOR_EACH(row, column) PUT(y, row * COLUMNS + column, FINISH(0.0f, row, column));
}
