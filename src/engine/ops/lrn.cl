// Local response normalisation across channels. A row is one channel of one image.
KERNEL(INPUT x, OUTPUT y PARAMETERS) {
  FOR_EACH(row, column) {
    const int channel = row % CHANNELS;
    float squares = 0;
    for (int near = max(channel - (WINDOW - 1) / 2, 0); near <= min(channel + WINDOW / 2, CHANNELS - 1); ++near) {
      const float v = x[(row - channel + near) * COLUMNS + column];
      squares += v * v;
    }
    y[row * COLUMNS + column] = x[row * COLUMNS + column] / pow(BIAS + ALPHA / WINDOW * squares, BETA);
  }
}
