// Layers, with the arguments, defaults and weight shapes of Keras 3. A layer that takes a scope creates a
// child scope, called `name` or else `dense`, `dense_1`, ... in order of call. Inputs are [batch, ...,
// channels], and are cast to the scope's float type. A mask is bool [batch, time], false on padding.
#pragma once

#include "lockstep/layers/attention.h"
#include "lockstep/layers/augmentation.h"
#include "lockstep/layers/basic.h"
#include "lockstep/layers/conditioning.h"
#include "lockstep/layers/convolution.h"
#include "lockstep/layers/merging.h"
#include "lockstep/layers/normalization.h"
#include "lockstep/layers/pooling.h"
#include "lockstep/layers/recurrent.h"
#include "lockstep/layers/reshaping.h"
#include "lockstep/layers/transformer.h"
