// LOCATE has a STEP for each axis, innermost first.
#define STEP(index, stride) offset += (index) * stride;
#define PICKED_STEP(index, stride, first) \
  {                                       \
    const int pick = picks[first + index]; \
    outside |= pick < 0;                  \
    STEP(max(pick, 0), stride)            \
  }

KERNEL(INPUT x, OUTPUT y PARAMETERS) {
  FOR_EACH(row, column) {
    int offset = START, rest = row;
    bool outside = false;
    LOCATE
    y[row * COLUMNS + column] = outside ? FILL : x[offset];
  }
}
