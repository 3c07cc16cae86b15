"""TensorFlow's threads and devices, which cannot change once it has started."""

import os

import tensorflow as tf

from sweepkit.jobs import Needs


def configure(needs: Needs) -> None:
    tf.get_logger().setLevel("ERROR")
    tf.config.threading.set_intra_op_parallelism_threads(needs.cpus)
    # Ops that ran side by side would add to shared gradients in any order.
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.config.experimental.enable_tensor_float_32_execution(False)
    cap = os.environ.get("SWEEP_GPU_MEMORY_MB")
    if cap and 0 < needs.gpus < 1:
        for card in tf.config.list_physical_devices("GPU"):
            tf.config.set_logical_device_configuration(
                card, [tf.config.LogicalDeviceConfiguration(float(cap))]
            )
    # Looking for cards logs an error where there is no driver, so look now, while the caller silences that.
    on_gpu()


def on_gpu() -> bool:
    return bool(tf.config.list_logical_devices("GPU"))
