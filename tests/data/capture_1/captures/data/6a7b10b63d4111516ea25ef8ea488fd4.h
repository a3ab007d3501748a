#pragma once
#include "../scale.h"
#define BASE 3
