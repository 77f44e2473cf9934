import networks as n
import pytest
from mxnet.gluon import nn
from mxnet.gluon.model_zoo import vision
from support import examples, run_example

import flopsight

IMAGES = (n.BATCH, 3, 16, 16)


def cnn(container=nn.HybridSequential):
    model = container()
    model.add(nn.Conv2D(8, 3, padding=1, activation="relu", prefix="first_"))
    model.add(nn.Conv2D(16, 3, 2, activation="relu", prefix="second_"), nn.Dense(10, prefix="head_"))
    return model


@pytest.mark.parametrize("container", [nn.HybridSequential, nn.Sequential])
def test_count(container):
    result = flopsight.count(cnn(container), IMAGES)
    n.check_count(result, "cnn", False)
    assert "second" in str(result)


def test_a_zoo_model_has_mxnets_parameters():
    import mxnet as mx

    model = vision.resnet18_v1()
    result = flopsight.count(model, (1, 3, 224, 224))
    model.initialize()
    model.hybridize()
    images = mx.nd.zeros((1, 3, 224, 224))
    model(images)
    assert result.params == sum(weight.data().size for weight in model.collect_params().values())
    # The stem, 13 full convolutions, 3 that halve the image with their shortcuts, and the classifier.
    full = 56 * 56 * 64 * 64 * 9
    assert result.macs == 112 * 112 * 64 * 147 + 13 * full + 3 * (full // 2 + full // 18) + 512 * 1000
    assert flopsight.count(model, images).macs == result.macs


def test_block_rules():
    rule = flopsight.BlockRule(nn.Conv2D, matrix_flops=lambda conv, shape: shape[1] * 2)
    assert flopsight.count(cnn(), IMAGES, rules=rule).matrix_flops == 6 + 16 + n.HEAD


def test_backward_is_refused():
    with pytest.raises(flopsight.UsageError, match="forward only"):
        flopsight.count(cnn(), IMAGES, backward=True)


@pytest.mark.parametrize(("place", "code"), examples([{"mxnet"}]), ids=lambda text: text[:16])
def test_example(place, code, tmp_path):
    run_example(code, tmp_path)
