"""A tensor as text and as a Python value, beside PyTorch."""

from hypothesis import strategies as st
from tensors.twins import EXTREME, agree, agree_on_all, examples, refuse_all, tensors

SHAPES = st.lists(st.sampled_from([1, 2, 3, 0, 7, 11, 40]), max_size=3).map(tuple)
OPTIONS = dict(
    precision=st.integers(0, 8),
    threshold=st.sampled_from([5, 1000]),
    edgeitems=st.integers(1, 3),
    linewidth=st.integers(10, 120),
    sci_mode=st.booleans(),
    profile=st.sampled_from(["default", "short"]),
)


@examples(
    st.tuples(
        SHAPES.flatmap(lambda shape: tensors(shape, values=EXTREME)),
        st.sampled_from([1, 4, 400, 1e-3, 1e-5, 1e8]),
        st.just({}) | st.fixed_dictionaries({}, optional=OPTIONS),
    )
)
def test_repr(example):
    x, scale, options = example
    names = dict(x=x, scale=scale, options=options)
    agree("torch.set_printoptions(profile='default'), torch.set_printoptions(**options)", names)
    try:
        agree_on_all("repr(x); str(x * scale); str(x.detach()); repr(x.shape); str(x.dtype)", names)
    finally:
        agree("torch.set_printoptions(profile='default')")


def test_grad_fn_names():
    calls = "x + 1; x - 1; x * x; x / 2; -x; x.exp(); x.tanh(); x.relu(); x.sum(); x.mean()"
    for call in calls.split(";"):
        agree(f"(lambda x: repr({call}))(torch.zeros(2, requires_grad=True))")


@examples(tensors(values=[0, 1, 2.5, -1]).map(lambda x: dict(x=x)))
def test_python_values(names):
    agree_on_all(
        """x.item(); float(x); int(x); bool(x); not x; x.tolist(); range(9)[x]; [1, 2, 3][:x]
        f"{x.sum():.4f}"; f"{x}"; f"{x.detach().sum()}"; x == None; x != "a"
        len({x, x, x.clone()}); sum(x); x.shape[1:]; x.shape.numel(); repr(x.shape + (1,))
        torch.is_tensor(x); isinstance(x, torch.FloatTensor)
        x.type(torch.LongTensor); x.type("torch.DoubleTensor"); x.to("cpu", torch.float64)
        x.to(x.device) is x; x.to(x, copy=True) is x; x.cpu() is x; str(x.device); x.int()
        x.short()
        x.element_size(); x.dtype.is_floating_point; x.device == torch.device("cpu")
        x.detach().numpy().tolist(); x.numpy().shape; np.asarray(x).shape; x.size(dim=-1)""",
        names,
    )
    refuse_all('x < None; x + "a"; x + [1]', names)


def test_limits():
    for kind in ["float32", "float64"]:
        for name in ["eps", "tiny", "min", "max", "bits", "resolution"]:
            agree(f"torch.finfo(torch.{kind}).{name}")
    agree("torch.iinfo(torch.int8).min")
    refuse_all("torch.finfo(torch.int8); torch.iinfo(torch.float)")
