"""The names that PyTorch scripts use are where PyTorch has them."""

import inspect

import pytest
from reference import import_torch

import tinygrad_edu as tg

torch = import_torch()

NAMES = """
set_printoptions float32 float64 int64 int32 int16 int8 uint8 bool float double long int short
set_default_dtype finfo tensor as_tensor from_numpy Tensor FloatTensor LongTensor zeros ones full
empty zeros_like ones_like full_like empty_like rand_like randn_like randint_like new_zeros
new_ones new_full new_empty new_tensor arange linspace eye meshgrid pi inf nan is_tensor Size
manual_seed Generator get_rng_state set_rng_state rand randn randint randperm normal bernoulli
multinomial uniform_ normal_ add sub mul div neg pow square sqrt rsqrt reciprocal exp expm1 log
log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh erf sigmoid relu abs sign floor
ceil round clamp maximum minimum where masked_fill eq ne lt le gt ge isnan isinf isfinite isclose
allclose equal sum mean prod var std max min amax amin argmax argmin any all norm logsumexp softmax
log_softmax cumsum sort argsort topk unique bincount nonzero view view_as reshape flatten squeeze
unsqueeze transpose swapaxes permute t T mT contiguous expand expand_as repeat repeat_interleave
cat stack split chunk unbind narrow flip roll tril triu diag gather scatter scatter_add
index_select matmul mm bmm mv dot outer einsum add_ sub_ mul_ div_ exp_ relu_ clamp_ copy_ fill_
zero_ masked_fill_ scatter_ squeeze_ unsqueeze_ shape size ndim dim numel nelement dtype device
item tolist numpy clone detach to type type_as data grad grad_fn is_leaf requires_grad
requires_grad_ retain_grad register_hook backward no_grad enable_grad set_grad_enabled
inference_mode is_grad_enabled autograd cuda backends accelerator set_num_threads __version__
"""


@pytest.mark.parametrize(("ours", "theirs"), [(tg, torch), (tg.Tensor, torch.Tensor)])
def test_each_name_is_a_function_and_a_method_wherever_pytorch_has_it(ours, theirs):
    assert [name for name in NAMES.split() if hasattr(theirs, name) > hasattr(ours, name)] == []


def test_no_listed_name_is_misspelled():
    assert {*NAMES.split()} <= {*dir(torch), *dir(torch.Tensor)}


def test_tensor_has_no_method_that_pytorch_lacks():
    methods = [name for name, _ in inspect.getmembers(tg.Tensor) if not name.startswith("_")]
    assert [name for name in methods if not hasattr(torch.Tensor, name)] == []
