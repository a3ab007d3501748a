#include "twice.h"
kernel void doubled(global float* x) { x[get_global_id(0)] *= twice(1.5f); }