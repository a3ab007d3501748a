// Local response normalisation across channels. A row is one channel of one image.
KERNEL {
  FOR_EACH(row, column) {
    const int channel = row % CHANNELS;
    Number squares = 0;
    for (int near = max(channel - (WINDOW - 1) / 2, 0); near <= min(channel + WINDOW / 2, CHANNELS - 1); ++near) {
      const Number v = AT(x, (row - channel + near) * COLUMNS + column);
      squares += v * v;
    }
    PUT(y, row * COLUMNS + column, AT(x, row * COLUMNS + column) / pow(BIAS + ALPHA / WINDOW * squares, (Number)BETA));
  }
}
