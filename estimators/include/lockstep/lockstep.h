// The whole public API, apart from lockstep/mpi.h.
#pragma once

#include "lockstep/csv.h"
#include "lockstep/dataset.h"
#include "lockstep/distributed.h"
#include "lockstep/dnn_classifier.h"
#include "lockstep/dnn_estimator.h"
#include "lockstep/error.h"
#include "lockstep/estimator.h"
#include "lockstep/gan_estimator.h"
#include "lockstep/gradients.h"
#include "lockstep/job.h"
#include "lockstep/keras.h"
#include "lockstep/layers.h"
#include "lockstep/losses.h"
#include "lockstep/ops.h"
#include "lockstep/text_to_image_gan.h"
