// LOCATE has a STEP for each axis, innermost first. An axis whose picks begin at -1 has none.
#define STEP(index, stride) offset += (index) * stride;
#define PICKED_STEP(index, stride, first)                      \
  {                                                            \
    const int pick = first < 0 ? index : picks[first + index]; \
    outside |= pick < 0;                                       \
    STEP(max(pick, 0), stride)                                 \
  }

KERNEL {
  FOR_EACH(row, column) {
    int offset = START, rest = row;
    bool outside = false;
    LOCATE
    PUT(y, row * COLUMNS + column, outside ? FILL : AT(x, offset));
  }
}
