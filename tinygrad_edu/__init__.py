"""tinygrad_edu: the PyTorch that you can read. `import tinygrad_edu as torch`."""

from math import e, inf, nan, pi

from . import autograd, distributions, explain, nn, optim, serialization, utils, vision
from .core.dtypes import bool_ as bool
from .core.dtypes import (
    dtype,
    float32,
    float64,
    get_default_dtype,
    int8,
    int16,
    int32,
    int64,
    set_default_dtype,
    uint8,
    uint16,
)
from .core.grad_mode import enable_grad, inference_mode, is_grad_enabled, no_grad, set_grad_enabled
from .core.mistakes import MistakeWarning
from .hardware import accelerator, backends, cuda, version
from .kernels.switch import compiler_is_on, set_compiler
from .kernels.threads import get_num_threads, set_num_threads
from .runner.names import explain_missing_names as _explain_missing_names
from .serialization import load, save
from .tensors.assembly import (
    cat,
    diag,
    flip,
    hstack,
    meshgrid,
    repeat_interleave,
    roll,
    stack,
    tile,
    trace,
    tril,
    triu,
    vstack,
)
from .tensors.comparison import (
    allclose,
    bincount,
    bitwise_and,
    bitwise_not,
    bitwise_or,
    bitwise_xor,
    eq,
    equal,
    ge,
    gt,
    isclose,
    isfinite,
    isinf,
    isnan,
    le,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    lt,
    ne,
    nonzero,
    unique,
)
from .tensors.devices import device, set_default_device
from .tensors.dims import Size
from .tensors.einsum import einsum
from .tensors.factories import (
    arange,
    as_tensor,
    empty,
    empty_like,
    eye,
    from_numpy,
    full,
    full_like,
    get_rng_state,
    initial_seed,
    is_tensor,
    linspace,
    logspace,
    manual_seed,
    normal,
    ones,
    ones_like,
    rand,
    rand_like,
    randint,
    randint_like,
    randn,
    randn_like,
    randperm,
    set_rng_state,
    tensor,
    zeros,
    zeros_like,
)
from .tensors.generator import Generator, default_generator
from .tensors.indexing import gather, index_select, scatter, scatter_add
from .tensors.pointwise import (
    abs,
    acos,
    add,
    asin,
    atan,
    atan2,
    ceil,
    clamp,
    cos,
    cosh,
    div,
    erf,
    exp,
    expm1,
    floor,
    floor_divide,
    log,
    log1p,
    log2,
    log10,
    masked_fill,
    maximum,
    minimum,
    mul,
    nan_to_num,
    neg,
    pow,
    reciprocal,
    relu,
    remainder,
    round,
    rsqrt,
    sigmoid,
    sign,
    sin,
    sinh,
    sqrt,
    square,
    sub,
    tan,
    tanh,
    trunc,
    where,
)
from .tensors.printing import set_printoptions
from .tensors.products import bmm, dot, matmul, mm, mv, outer
from .tensors.reductions import (
    all,
    amax,
    amin,
    any,
    argmax,
    argmin,
    count_nonzero,
    cumprod,
    cumsum,
    log_softmax,
    logsumexp,
    max,
    mean,
    min,
    norm,
    prod,
    softmax,
    std,
    sum,
    var,
)
from .tensors.sampling import bernoulli, multinomial
from .tensors.sorting import argsort, sort, topk
from .tensors.tensor import Tensor
from .tensors.typed import (
    BoolTensor,
    ByteTensor,
    DoubleTensor,
    FloatTensor,
    IntTensor,
    LongTensor,
    finfo,
    iinfo,
)
from .tensors.views import (
    chunk,
    flatten,
    movedim,
    narrow,
    permute,
    reshape,
    split,
    squeeze,
    swapaxes,
    t,
    transpose,
    unbind,
    unflatten,
    unsqueeze,
)

__version__ = "0.1.0"

float, double = float32, float64
short, int, long = int16, int32, int64
clip, concat, concatenate = clamp, cat, cat
multiply, divide = mul, div
clone, detach, numel, broadcast_to = Tensor.clone, Tensor.detach, Tensor.numel, Tensor.expand
exp_, relu_, clamp_ = Tensor.exp_, Tensor.relu_, Tensor.clamp_
fill_, zero_ = Tensor.fill_, Tensor.zero_
is_floating_point = Tensor.is_floating_point

_explain_missing_names()

__all__ = [
    "BoolTensor", "ByteTensor", "DoubleTensor", "FloatTensor", "Generator", "IntTensor",
    "LongTensor", "MistakeWarning", "Size", "Tensor", "abs", "accelerator", "acos", "add", "all",
    "allclose", "amax", "amin", "any", "arange", "argmax", "argmin", "argsort", "as_tensor", "asin",
    "atan", "atan2", "autograd", "backends", "bernoulli", "bincount", "bitwise_and", "bitwise_not",
    "bitwise_or", "bitwise_xor", "bmm", "bool", "broadcast_to", "cat", "ceil", "chunk", "clamp",
    "clamp_", "clip", "clone", "concat", "concatenate", "cos", "cosh", "count_nonzero", "cuda",
    "cumprod", "cumsum", "default_generator", "detach", "device", "diag", "distributions", "div",
    "divide", "dot", "double", "dtype", "e", "einsum", "empty", "empty_like", "enable_grad", "eq",
    "equal", "erf", "exp", "exp_", "explain", "expm1", "eye", "fill_", "finfo", "flatten", "flip",
    "float", "float32", "float64", "floor", "floor_divide", "from_numpy", "full", "full_like",
    "gather", "ge", "get_default_dtype", "get_num_threads", "get_rng_state", "gt", "hstack",
    "iinfo", "index_select", "inf", "inference_mode", "initial_seed", "int", "int16", "int32",
    "int64", "int8", "is_floating_point", "is_grad_enabled", "is_tensor", "isclose", "isfinite",
    "isinf", "isnan", "le", "linspace", "load", "log", "log10", "log1p", "log2", "log_softmax",
    "logical_and", "logical_not", "logical_or", "logical_xor", "logspace", "logsumexp", "long",
    "lt", "manual_seed", "masked_fill", "matmul", "max", "maximum", "mean", "meshgrid", "min",
    "minimum", "mm", "movedim", "mul", "multinomial", "multiply", "mv", "nan", "nan_to_num",
    "narrow", "ne", "neg", "nn", "no_grad", "nonzero", "norm", "normal", "numel", "ones",
    "ones_like", "optim", "outer", "permute", "pi", "pow", "prod", "rand", "rand_like", "randint",
    "randint_like", "randn", "randn_like", "randperm", "reciprocal", "relu", "relu_", "remainder",
    "repeat_interleave", "reshape", "roll", "round", "rsqrt", "save", "scatter", "scatter_add",
    "set_default_device", "set_default_dtype", "set_grad_enabled", "set_num_threads",
    "set_printoptions", "set_rng_state", "short", "sigmoid", "sign", "sin", "sinh", "softmax",
    "sort", "split", "sqrt", "square", "squeeze", "stack", "std", "sub", "sum", "swapaxes", "t",
    "tan", "tanh", "tensor", "tile", "topk", "trace", "transpose", "tril", "triu", "trunc", "uint8",
    "unbind", "unflatten", "unique", "unsqueeze", "utils", "var", "version", "vision", "vstack",
    "where", "zero_", "zeros", "zeros_like", "serialization", "uint16",
    "compiler_is_on", "set_compiler",
]  # fmt: skip
