#!/usr/bin/env python3
"""Counts Keras Applications from their SavedModels, against the published parameters and MACs."""

import sys
import tempfile

import command
import keras

# Parameters are from the table in Keras's documentation. MACs are the commonly quoted ones, with as many digits as
# they are given with; the last item is the tolerance that leaves.
PUBLISHED = [
    ("VGG16", 138_357_544, 15.47e9, 0.001),
    ("ResNet50", 25_636_712, 3.8e9, 0.02),
    ("ResNet101", 44_707_176, 7.6e9, 0.01),
    ("MobileNet", 4_253_864, 569e6, 0.001),
    ("MobileNetV2", 3_538_984, 300e6, 0.005),
    ("InceptionV3", 23_851_784, 5.72e9, 0.002),
    ("Xception", 22_910_480, 8.4e9, 0.01),
    ("EfficientNetB0", 5_330_571, 0.39e9, 0.015),
]


def main() -> None:
    failures = 0
    for name, params, macs, tolerance in PUBLISHED:
        model = getattr(keras.applications, name)(weights=None)
        with tempfile.TemporaryDirectory() as folder:
            model.export(folder, verbose=False)
            result = command.report("count", folder, "--batch=1")
        # Keras counts its preprocessing layer's statistics, which the export turns into constants.
        constants = sum(layer.count_params() for layer in model.layers if isinstance(layer, keras.layers.Normalization))
        good = (
            0 <= params - result["params"] <= constants
            and abs(result["macs"] / macs - 1) <= tolerance
            and not result["uncounted"]
        )
        failures += not good
        print(
            "ok  " if good else "FAIL",
            f"{name}: {result['params']:,} parameters ({params:,}), {result['macs']:,} MACs ({macs:.4g})",
            *result["uncounted"][:3],
        )
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
