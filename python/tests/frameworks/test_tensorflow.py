import networks as n
import pytest
import tensorflow as tf
from support import examples, run_example

import flopsight

IMAGES = (n.BATCH, 16, 16, 3)


class Cnn(tf.Module):
    def __init__(self):
        kernels = {"conv1": (3, 3, 3, 8), "conv2": (3, 3, 8, 16), "head": (784, 10)}
        self.kernels = {name: tf.Variable(tf.ones(shape), name=f"{name}/kernel") for name, shape in kernels.items()}
        self.biases = {name: tf.Variable(tf.ones(shape[-1]), name=f"{name}/bias") for name, shape in kernels.items()}

    @tf.function(input_signature=[tf.TensorSpec((None, 16, 16, 3))])
    def __call__(self, x):
        for name, stride, padding in (("conv1", 1, "SAME"), ("conv2", 2, "VALID")):
            with tf.name_scope(name):
                x = tf.nn.relu(tf.nn.conv2d(x, self.kernels[name], stride, padding) + self.biases[name])
        with tf.name_scope("head"):
            return tf.reshape(x, (-1, 784)) @ self.kernels["head"] + self.biases["head"]


@pytest.mark.parametrize("backward", [False, True])
@pytest.mark.parametrize("form", ["module", "function", "concrete", "nested", "loaded", "signature"])
def test_count(form, backward, tmp_path):
    model = Cnn()
    concrete = model.__call__.get_concrete_function()
    tf.saved_model.save(model, str(tmp_path), concrete)
    loaded = tf.saved_model.load(str(tmp_path))
    counted, *inputs = {
        "module": [model],
        "function": [model.__call__],
        "concrete": [concrete],
        "nested": [lambda x: model(x), tf.TensorSpec(IMAGES)],
        "loaded": [loaded, IMAGES],
        "signature": [loaded.signatures["serving_default"]],
    }[form]
    n.check_count(flopsight.count(counted, *inputs, batch=n.BATCH, backward=backward), "cnn", backward)


def test_a_saved_model_by_its_path(tmp_path):
    model = Cnn()
    tf.saved_model.save(model, str(tmp_path), model.__call__.get_concrete_function())
    n.check_count(flopsight.count(tmp_path, batch=n.BATCH), "cnn", False)


def test_a_function_without_variables():
    @tf.function
    def power(x, times):
        for _ in tf.range(times):
            x = x @ x
        return x

    assert flopsight.count(power, (8, 8), 5).matrix_flops == 5 * 1024
    assert flopsight.count(tf.function(tf.matmul), (25, 16), (16, 9), backward=True).matrix_flops == 2 * 7200
    with pytest.raises(flopsight.UsageError, match="needs trainable"):
        flopsight.count(tf.function(tf.argmax), (3, 4), backward=True)


def test_the_users_own_capture_works(tmp_path):
    model, images = Cnn(), tf.ones(IMAGES)
    n.check_profile(lambda: model(images), "cnn", False, logdir=tmp_path / "logs")
    options = tf.profiler.experimental.ProfilerOptions(host_tracer_level=3)
    with tf.profiler.experimental.Profile(str(tmp_path / "own"), options):
        model(images)
    assert flopsight.analyze(tmp_path / "own", peak_flops=1e14).matrix_flops == n.CNN


@pytest.mark.parametrize(
    ("place", "code"), examples([{"keras"}, {"tensorflow"}, {"keras", "tensorflow"}]), ids=lambda text: text[:16]
)
def test_example(place, code, tmp_path):
    run_example(code, tmp_path)
