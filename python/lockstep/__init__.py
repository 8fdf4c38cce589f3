"""Trains GANs and DNNs, and gives the same run on one rank or many.

model = lockstep.DNNClassifier(hidden_units=[32], label="species", model_dir="run")
model.train(frame, batch_size=32, epochs=20)
lockstep.Predictor.load("run").predict(frame)["classes"]
"""

from . import _core, _log
from . import columns as columns
from . import data as data
from . import heads as heads
from . import initializers as initializers
from . import layers as layers
from . import losses as losses
from . import metrics as metrics
from . import ops as ops
from . import optimizers as optimizers
from . import regularizers as regularizers
from . import schedules as schedules
from . import summary as summary
from ._core import Communicator as Communicator
from ._core import DivergenceError as DivergenceError
from ._core import Error as Error
from ._core import InputError as InputError
from ._core import ReadError as ReadError
from ._core import RowContext as RowContext
from ._core import Tensor as Tensor
from ._core import TrainContext as TrainContext
from ._core import Variable as Variable
from ._core import read_variables as read_variables
from ._core import single_process as single_process
from ._core import world as world
from ._dataset import Dataset as Dataset
from ._estimator import Estimator as Estimator
from ._graph import BATCH as BATCH
from ._graph import Features as Features
from ._graph import get_variable as get_variable
from ._graph import global_step as global_step
from ._graph import input_layer as input_layer
from ._graph import is_training as is_training
from ._graph import keep_average as keep_average
from ._graph import prediction_input as prediction_input
from ._graph import variable as variable
from ._graph import variable_scope as variable_scope
from ._hooks import Hook as Hook
from ._job import Job as Job
from ._model_fn import EstimatorSpec as EstimatorSpec
from ._model_fn import Head as Head
from ._model_fn import ModeKeys as ModeKeys
from ._model_fn import Optimizer as Optimizer
from ._model_fn import Phase as Phase
from ._predictor import Predictor as Predictor
from ._ready_made import *  # noqa: F403

__version__: str = _core.version

_log.connect()
