#include <scale.h>
        #if 0
        #include <absent.h>
        #endif
        kernel void scale(global float* x) { x[get_global_id(0)] *= SCALE; }