#pragma once
#include "more/base.h"
#define SCALE (BASE * FACTOR)
