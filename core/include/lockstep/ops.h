// The operations on tensors. Each checks its arguments at once, and throws InputError if they do not fit.
#pragma once

#include "lockstep/ops/elementwise.h"
#include "lockstep/ops/images.h"
#include "lockstep/ops/indexing.h"
#include "lockstep/ops/products.h"
#include "lockstep/ops/reductions.h"
#include "lockstep/ops/shapes.h"
#include "lockstep/ops/sources.h"
