// Adds up what the SPLITS of product_gpu.cl or matrices_gpu.cl left, in a fixed order, and applies the epilogue.
KERNEL {
  FOR_EACH(row, column) {
    parts_stored sum = 0;
    for (int split = 0; split < SPLITS; ++split) sum += parts[(split * ROWS + row) * COLUMNS + column];
    PUT(y, row * COLUMNS + column, FINISH(sum, row, column));
  }
}
