// Adds up what the SPLITS of product_gpu.cl left, in a fixed order, and applies the epilogue.
KERNEL(INPUT parts, OUTPUT y PARAMETERS) {
  FOR_EACH(row, column) {
    float sum = 0;
    for (int split = 0; split < SPLITS; ++split) sum += parts[(split * ROWS + row) * COLUMNS + column];
    y[row * COLUMNS + column] = FINISH(sum, row, column);
  }
}
