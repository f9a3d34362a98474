"""What is asked of every case."""

import numpy as np
from hypothesis import given, settings

import tinygrad_edu as tg
from tinygrad_edu.autograd import GradcheckError, grad, gradcheck, gradgradcheck


def for_examples(case, check, share=1):
    """Call `check` on examples of a case. In the default profile, they are the same every time."""

    @settings(max_examples=max(int(settings().max_examples * share / 3), 1))
    @given(case)
    def run(example):
        check(example)

    run()


def gradients(function, inputs, create_graph=True):
    """The gradient of a fixed, uneven sum of the outputs."""
    total = sum(0 * x.sum() for x in inputs)
    for y in function(*inputs):
        total = total + (y * np.cos(1 + np.arange(y.numel())).reshape(y.shape)).sum()
    return grad(total, inputs, create_graph=create_graph)


def differentiate_twice(example):
    gradients(lambda *inputs: gradients(example.function, inputs), example.inputs, False)


def check_first_and_second_order(example):
    assert gradcheck(*example)
    assert gradgradcheck(*example)
    # gradcheck saw the rules on arrays and gradgradcheck saw them on Tensors. They must be one.
    for plain, recorded in zip(gradients(*example, False), gradients(*example), strict=True):
        if not tg.allclose(plain, recorded, rtol=1e-9, atol=1e-11):
            raise GradcheckError(f"the gradient is {plain}, but {recorded} with create_graph")


def check_third_order(example):
    assert gradgradcheck(lambda *inputs: gradients(example.function, inputs), example.inputs)
