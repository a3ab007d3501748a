// Linear or cubic resizing along one axis. Each position of the result has TAPS sources and weights. A first source of -1 means
// that it lies outside.
#if ALONG_COLUMNS
#define POSITION column
#define SOURCE(at) AT(x, row * LENGTH + (at))
#else
#define POSITION (row % NEW_LENGTH)
#define SOURCE(at) AT(x, (row / NEW_LENGTH * LENGTH + (at)) * COLUMNS + column)
#endif

KERNEL {
  FOR_EACH(row, column) {
    const int first = POSITION * TAPS;
    weights_stored sum = sources[first] < 0 ? OUTSIDE : 0;
    for (int tap = first; tap < first + TAPS; ++tap) {
      if (weights[tap] != 0) sum += weights[tap] * SOURCE(sources[tap]);
    }
    PUT(y, row * COLUMNS + column, ROUNDS ? rint(sum) : sum);
  }
}
