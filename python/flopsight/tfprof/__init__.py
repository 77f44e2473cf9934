"""TensorFlow 1's model analyzer, on flopsight. Code written for it moves over by changing its import:

    from flopsight import tfprof  # For tf.compat.v1.profiler, or tf.contrib.tfprof.
    from flopsight.tfprof import model_analyzer  # For tensorflow.python.profiler's, or tf.contrib.tfprof's.

Results are TensorFlow's own protocol buffers. docs/python.md lists what differs.
"""

from flopsight.tfprof._context import ProfileContext
from flopsight.tfprof._options import (
    FLOAT_OPS_OPTIONS,
    PRINT_ALL_TIMING_MEMORY,
    TRAINABLE_VARS_PARAMS_STAT_OPTIONS,
    ProfileOptionBuilder,
)
from flopsight.tfprof._profiler import ALL_ADVICE, Profiler, advise, print_model_analysis, profile, write_op_log

__all__ = [
    "ALL_ADVICE",
    "FLOAT_OPS_OPTIONS",
    "PRINT_ALL_TIMING_MEMORY",
    "TRAINABLE_VARS_PARAMS_STAT_OPTIONS",
    "ProfileContext",
    "ProfileOptionBuilder",
    "Profiler",
    "advise",
    "print_model_analysis",
    "profile",
    "write_op_log",
]

# The modules that TensorFlow spread these names over.
from flopsight import tfprof as model_analyzer  # noqa: E402

option_builder = profile_context = tfprof_logger = model_analyzer
