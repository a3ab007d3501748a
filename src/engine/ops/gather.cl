// A row is one index. One that is out of range fails the run, and gives all bits set, which is NaN for floats.
KERNEL {
  FOR_EACH(row, column) {
    const long given = AT(indices, row % INDICES), index = given < 0 ? given + LENGTH : given;
    if (IS_CHECKED && (index < 0 || index >= LENGTH)) {
      PUT(y, row * COLUMNS + column, column == 0 ? ~OUT_OF_RANGE(given) : ~0);
    } else {
      PUT(y, row * COLUMNS + column, AT(x, (row / INDICES * LENGTH + (int)index) * COLUMNS + column));
    }
  }
}
