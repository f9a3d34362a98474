import pytest
from reference import assert_same, import_torch

import tinygrad_edu as tg


@pytest.mark.parametrize("samples", [(), (4,), (2, 3)])
@pytest.mark.parametrize("shape", [(5,), (3, 6)])
@pytest.mark.parametrize(
    "make", ["Categorical(x)", "Categorical(logits=x)", "Normal(x, x[..., :1])", "Normal(0, x)"]
)
def test_samples_and_gradients_equal_pytorchs(make, shape, samples):
    def observe(lib):
        lib.manual_seed(5)
        x = (lib.rand(shape) + 0.5).requires_grad_()
        distribution = eval(make, vars(lib.distributions) | {"x": x})
        drawn = distribution.sample(samples)
        results = [distribution.log_prob(drawn), distribution.entropy()]
        if "Normal" in make:
            results += [distribution.rsample(samples), distribution.cdf(drawn)]
        return drawn, results, lib.autograd.grad(sum(y.sum() for y in results), x)

    assert_same(observe(tg), observe(import_torch()), atol=1e-5)


def test_values_by_hand_and_bad_parameters():
    assert tg.distributions.Normal(0, 1).log_prob(tg.tensor(1.0)).item() == pytest.approx(-1.418939)
    assert tg.distributions.Categorical(logits=tg.tensor([0, -tg.inf])).entropy() == 0
    with pytest.raises(ValueError, match="scale"):
        tg.distributions.Normal(0, -1)
    with pytest.raises(ValueError, match="NaN"):
        tg.distributions.Categorical(logits=tg.tensor([tg.nan, 1]))
    with pytest.raises(ValueError, match="0 to 1"):
        tg.distributions.Categorical(tg.ones(2)).log_prob(tg.tensor(-1))
