/* Runs a model whose inputs have fixed shapes on zeros, or reports on a trace: model_from_c MODEL.onnx|TRACE */
#include <kernlap/kernlap.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_INPUTS = 16, WIDEST_ELEMENT = 8 };

static int fail(void) {
  fprintf(stderr, "%s\n", kernlap_last_error());
  return 1;
}

static size_t count_of(const kernlap_tensor* tensor) {
  size_t count = 1;
  for (int64_t axis = 0; axis < tensor->rank; ++axis)
    count *= tensor->shape[axis] > 0 ? (size_t)tensor->shape[axis] : 0;
  return count;
}

/* The output must be float32. */
static int print_first_value(const kernlap_run* run, const char* name) {
  kernlap_tensor output;
  if (kernlap_run_output(run, name, &output) != KERNLAP_OK) return fail();
  float* values = calloc(count_of(&output) + 1, sizeof(float));
  const kernlap_status status = kernlap_run_read(run, name, values, count_of(&output) * sizeof(float));
  if (status == KERNLAP_OK)
    printf("%s: %zu of %s, beginning with %g\n", name, count_of(&output), output.type, values[0]);
  free(values);
  return status == KERNLAP_OK ? 0 : fail();
}

static int run_model(const char* file) {
  kernlap_network* network = kernlap_network_load(file, NULL, 0);
  if (network == NULL) return fail();
  kernlap_tensor inputs[MOST_INPUTS];
  size_t count = 0;
  for (; count < MOST_INPUTS && kernlap_network_input(network, count, &inputs[count]) == KERNLAP_OK; ++count)
    inputs[count].data = calloc(count_of(&inputs[count]) + 1, WIDEST_ELEMENT);
  kernlap_run* run = kernlap_network_run(network, inputs, count, NULL);
  while (count > 0) free((void*)inputs[--count].data);
  const int status = run != NULL ? print_first_value(run, kernlap_network_output_name(network, 0)) : fail();
  kernlap_run_release(run);
  kernlap_network_release(network);
  return status;
}

static int report_on(const char* path) {
  kernlap_trace* trace = kernlap_trace_load(path);
  if (trace == NULL) return fail();
  const kernlap_option by_layer = {"by", "layer"};
  const char* json = kernlap_trace_report(trace, &by_layer, 1);
  kernlap_trace_release(trace);
  return json != NULL ? fputs(json, stdout) == EOF : fail();
}

int main(int argc, char** argv) {
  if (argc != 2) return fputs("usage: model_from_c MODEL.onnx|TRACE\n", stderr), 2;
  return strstr(argv[1], ".onnx") != NULL ? run_model(argv[1]) : report_on(argv[1]);
}
