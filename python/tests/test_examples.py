import pytest
from support import examples, run_example

EXAMPLES = dict(examples([set()]))


@pytest.mark.parametrize("place", EXAMPLES)
def test_example(place, tmp_path):
    run_example(EXAMPLES[place], tmp_path)


def test_the_manual_has_examples_and_all_are_run():
    run = [set(), {"jax"}, {"keras"}, {"mxnet"}, {"tensorflow"}, {"keras", "tensorflow"}, {"torch"}]

    class Any:
        def __contains__(self, frameworks):
            return True

    assert EXAMPLES and examples(run) == examples(Any())
