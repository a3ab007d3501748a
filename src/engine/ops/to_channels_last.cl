// A row is eight channels of one image, and a column is a pixel. Channels beyond the last are zeros.
KERNEL {
  FOR_EACH(row, pixel) {
    const int image = row / RUNS, first = row % RUNS * 8;
    float run[8];
    UNROLLED(i, 8) run[i] = first + i < CHANNELS ? AT(x, (image * CHANNELS + first + i) * COLUMNS + pixel) : 0;
    PUT_RUN(y, (image * COLUMNS + pixel) * RUNS * 8 + first, run)
  }
}
