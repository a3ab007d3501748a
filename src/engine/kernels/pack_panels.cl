// Puts DEPTH x WIDTH matrices in the order that panels.cl reads. A row is one step of depth in one panel.
KERNEL {
  FOR_EACH(row, column) {
    const int panels = (WIDTH + 15) / 16, panel = row / DEPTH, from = panel % panels * 16 + column;
    y[row * 16 + column] =
        from < WIDTH ? x[panel / panels * DEPTH * WIDTH + row % DEPTH * DEPTH_STRIDE + from * COLUMN_STRIDE] : 0;
  }
}
