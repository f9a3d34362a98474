"""The functions that are also methods: `x.exp()` is `exp(x)`. Each is defined with its family."""

from . import (
    assembly,
    comparison,
    indexing,
    pointwise,
    products,
    reductions,
    sampling,
    sorting,
    views,
)


class Methods:
    __slots__ = ()

    add = pointwise.add
    sub = pointwise.sub
    mul = pointwise.mul
    div = pointwise.div
    floor_divide = pointwise.floor_divide
    remainder = pointwise.remainder
    pow = pointwise.pow
    square = pointwise.square
    neg = pointwise.neg
    abs = pointwise.abs
    relu = pointwise.relu
    sign = pointwise.sign
    floor = pointwise.floor
    ceil = pointwise.ceil
    trunc = pointwise.trunc
    round = pointwise.round
    exp = pointwise.exp
    expm1 = pointwise.expm1
    log = pointwise.log
    log2 = pointwise.log2
    log10 = pointwise.log10
    log1p = pointwise.log1p
    sqrt = pointwise.sqrt
    rsqrt = pointwise.rsqrt
    reciprocal = pointwise.reciprocal
    sin = pointwise.sin
    cos = pointwise.cos
    tan = pointwise.tan
    asin = pointwise.asin
    acos = pointwise.acos
    atan = pointwise.atan
    sinh = pointwise.sinh
    cosh = pointwise.cosh
    tanh = pointwise.tanh
    erf = pointwise.erf
    sigmoid = pointwise.sigmoid
    atan2 = pointwise.atan2
    maximum = pointwise.maximum
    minimum = pointwise.minimum
    clamp = clip = pointwise.clamp
    masked_fill = pointwise.masked_fill
    nan_to_num = pointwise.nan_to_num

    eq = comparison.eq
    ne = comparison.ne
    lt = comparison.lt
    le = comparison.le
    gt = comparison.gt
    ge = comparison.ge
    bitwise_and = comparison.bitwise_and
    bitwise_or = comparison.bitwise_or
    bitwise_xor = comparison.bitwise_xor
    logical_and = comparison.logical_and
    logical_or = comparison.logical_or
    logical_xor = comparison.logical_xor
    bitwise_not = comparison.bitwise_not
    logical_not = comparison.logical_not
    isnan = comparison.isnan
    isinf = comparison.isinf
    isfinite = comparison.isfinite
    isclose = comparison.isclose
    allclose = comparison.allclose
    equal = comparison.equal
    nonzero = comparison.nonzero
    unique = comparison.unique
    bincount = comparison.bincount

    sum = reductions.sum
    mean = reductions.mean
    prod = reductions.prod
    var = reductions.var
    std = reductions.std
    norm = reductions.norm
    logsumexp = reductions.logsumexp
    softmax = reductions.softmax
    log_softmax = reductions.log_softmax
    cumsum = reductions.cumsum
    cumprod = reductions.cumprod
    count_nonzero = reductions.count_nonzero
    amax = reductions.amax
    amin = reductions.amin
    argmax = reductions.argmax
    argmin = reductions.argmin
    max = reductions.max
    min = reductions.min
    any = reductions.any
    all = reductions.all

    sort = sorting.sort
    argsort = sorting.argsort
    topk = sorting.topk

    reshape = views.reshape
    view = views.view
    flatten = views.flatten
    unflatten = views.unflatten
    squeeze = views.squeeze
    unsqueeze = views.unsqueeze
    permute = views.permute
    transpose = views.transpose
    swapaxes = views.swapaxes
    movedim = views.movedim
    t = views.t
    expand = broadcast_to = views.expand
    narrow = views.narrow
    chunk = views.chunk
    unbind = views.unbind

    repeat = assembly.repeat
    tile = assembly.tile
    repeat_interleave = assembly.repeat_interleave
    flip = assembly.flip
    roll = assembly.roll
    tril = assembly.tril
    triu = assembly.triu
    diag = assembly.diag
    trace = assembly.trace

    gather = indexing.gather
    scatter = indexing.scatter
    scatter_add = indexing.scatter_add
    index_select = indexing.index_select

    matmul = products.matmul
    mm = products.mm
    bmm = products.bmm
    mv = products.mv
    dot = products.dot
    outer = products.outer

    uniform_ = sampling.uniform_
    normal_ = sampling.normal_
    random_ = sampling.random_
    bernoulli_ = sampling.bernoulli_
    bernoulli = sampling.bernoulli
    multinomial = sampling.multinomial
