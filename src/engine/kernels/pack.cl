// Puts weights in the order that product_*.cl reads: see Packing. A row is one step of depth in one block of filters.
KERNEL {
  FOR_EACH(row, column) {
    const int k = row % PADDED_DEPTH, filter = row / PADDED_DEPTH % BLOCKS * COLUMNS + column;
    x_stored weight = 0;
    if (k < CHANNELS * TAPS && filter < FILTERS) {
      const int tap = REVERSED ? TAPS - 1 - k / CHANNELS : k / CHANNELS;
      weight = x[row / PADDED_DEPTH / BLOCKS * GROUP_STRIDE + filter * FILTER_STRIDE + k % CHANNELS * CHANNEL_STRIDE + tap];
    }
    y[row * COLUMNS + column] = weight;
  }
}
