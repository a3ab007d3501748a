// What every kernel may use. Before it come the definitions that KernelCall writes.

// As ONNX's Max and Min, and unlike fmax and fmin, these pass NaN on.
float larger(float a, float b) { return a > b || isnan(a) ? a : b; }
float smaller(float a, float b) { return a < b || isnan(a) ? a : b; }

// Kahan's summation, whose error does not grow with the number of terms. `lost` begins as 0.
float add_exactly(float sum, float term, float* lost) {
  term += *lost;
  const float next = sum + term;
  *lost = isfinite(next) ? term - (next - sum) : 0;
  return next;
}

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void NAME
// Oclgrind cannot run what inlining a function with `restrict` leaves behind.
#define PARAMETERS PARAMETER_LIST(restrict)
#define HELPER_PARAMETERS PARAMETER_LIST()
#define INPUT global const float* restrict
#define OUTPUT global float* restrict

// Runs the statement after it for this work-item's share of ROWS x COLUMNS: see KernelCall::launch_for_each.
#if GPU_FORM
#define FOR_EACH(row, column)                                                                          \
  for (int item = get_global_id(0), row = item / COLUMNS, column = item % COLUMNS; item < ROWS * COLUMNS; \
       item = INT_MAX)
#else
#define FOR_EACH(row, column)                                                                                   \
  for (int row = get_global_id(1), column = get_global_id(0) * STRETCH, stop = min(column + STRETCH, COLUMNS); \
       column < stop; ++column)
#endif
