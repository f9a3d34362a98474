import pytest

import tinygrad_edu as tg
from tinygrad_edu.autograd import detect_anomaly, set_detect_anomaly


def test_a_nan_in_the_forward_pass_names_the_op_and_the_line():
    x = tg.tensor([1.0, -1.0], requires_grad=True)
    message = r"(?s)`log` made a NaN in the forward.*\(x \* 2\)\.log"
    with pytest.raises(RuntimeError, match=message), detect_anomaly():
        (x * 2).log().sum()
    assert x.log().isnan().any()


def test_a_nan_in_the_backward_pass_names_the_forward_line():
    x = tg.zeros(2, requires_grad=True)
    with detect_anomaly():
        length = x.pow(2).sum().sqrt()
        loss = length + 1
        with pytest.raises(RuntimeError, match=r"(?s)`power`.*made a NaN.*test_anomaly.*length ="):
            loss.backward()
    assert x.grad is None


def test_a_nan_from_your_own_function_or_from_the_data_is_named():
    class Broken(tg.autograd.Function):
        forward = staticmethod(lambda ctx, x: x * 1)
        backward = staticmethod(lambda ctx, g: tg.full_like(g, tg.nan))

    x = tg.ones(1, requires_grad=True)
    with detect_anomaly():
        with pytest.raises(RuntimeError, match="`Broken`"):
            Broken.apply(x).backward()
        with pytest.raises(RuntimeError, match="`mul` was given a NaN"):
            x * tg.tensor(tg.nan)


def test_a_sound_program_is_unchanged_and_the_switch_is_restored():
    x = tg.tensor([1.0, 2.0], requires_grad=True)
    with detect_anomaly():
        x.masked_fill(x > 1, -tg.inf).softmax(0).sum().add(x[1] * 3).backward()
        with set_detect_anomaly(False):
            assert (-x).log().isnan().all()
        with pytest.raises(RuntimeError, match="`log`"):
            (-x).log()
    assert x.grad.tolist() == [0, 3] and (-x).log().isnan().all()


def test_a_whole_training_step_runs_under_it():
    model = tg.nn.Sequential(tg.nn.Linear(2, 2), tg.nn.BatchNorm1d(2), tg.nn.ReLU(inplace=True))
    optimizer, before = tg.optim.Adam(model.parameters()), model[1].bias.detach().clone()
    with tg.autograd.detect_anomaly():
        model(tg.eye(2)).sum().backward()
        optimizer.step()
    assert (model[1].bias < before).all()
