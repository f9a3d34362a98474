import numpy as np
import pytest
from PIL import Image
from reference import assert_same, import_torch

import tinygrad_edu as tg
from tinygrad_edu.vision import transforms as T
from tinygrad_edu.vision.utils import make_grid, save_image

PIXELS = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)
PICTURE = Image.fromarray(PIXELS)
to_tensor = T.ToTensor()


def test_to_tensor():
    expected = tg.tensor(PIXELS).permute(2, 0, 1) / 255
    assert_same([to_tensor(PICTURE), to_tensor(PIXELS)], [expected] * 2, rtol=0, atol=0)
    assert to_tensor(PICTURE).is_contiguous()
    assert to_tensor(Image.new("1", (2, 1), 1)).tolist() == [[[1.0, 1.0]]]
    assert_same(to_tensor(np.array([[7.0]])), tg.tensor([[[7.0]]], dtype=tg.float64))


@pytest.mark.parametrize("inplace", [False, True])
def test_normalize(inplace):
    x = tg.full((2, 1, 1), 5.0)
    result = T.Normalize([1, 2], [2, 3], inplace)(x)
    assert result.flatten().tolist() == [2, 1]
    assert x.flatten().tolist() == ([2, 1] if inplace else [5, 5])


def test_to_tensor_reads_16_bit_pictures():
    picture = Image.fromarray(np.array([[7, 30000]], np.uint16))
    assert_same(to_tensor(picture), tg.tensor([[[7, 30000]]], dtype=tg.int16))
    bright = Image.fromarray(np.array([[40000]], np.uint16))
    with pytest.raises(ValueError, match="int16 cannot hold"):
        to_tensor(bright)
    assert to_tensor(bright.convert("I")).item() == 40000


def test_normalize_by_a_mean_image():
    x = tg.full((3, 1, 3), 5.0)
    assert T.Normalize(tg.tensor([[1.0, 3, 5]]), 2)(x).tolist() == [[[2, 1, 0]]] * 3


def test_random_draws_are_torchvisions():
    """A crop draws its top and then its left with randint, and a flip draws one rand."""
    torch = import_torch()
    torch.manual_seed(0)
    augment = T.Compose([T.RandomCrop((6, 9)), T.RandomCrop((4, 9)), T.RandomHorizontalFlip(0.4)])
    for trial in range(20):
        top, left = (torch.randint(0, places, (1,)).item() for places in (3, 1))
        expected = PIXELS[top : top + 4, left:, :][:, :: -1 if torch.rand(1) < 0.4 else 1]
        result = to_tensor(augment(PICTURE)) if trial % 2 else augment(to_tensor(PICTURE))
        assert_same(result, to_tensor(expected))


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "symmetric"])
@pytest.mark.parametrize(
    ("padding", "widths"),
    [(1, [(1, 1), (1, 1)]), ((1, 2), [(2, 2), (1, 1)]), ((1, 2, 3, 0), [(2, 0), (1, 3)])],
)
def test_padding(mode, padding, widths):
    options = {"constant_values": 9} if mode == "constant" else {}
    expected = np.pad(PIXELS, [*widths, (0, 0)], mode, **options)
    crop = T.RandomCrop(expected.shape[:2], padding, fill=9, padding_mode=mode)
    np.testing.assert_array_equal(crop(PICTURE), expected)
    assert_same(crop(tg.tensor(PIXELS).permute(2, 0, 1)).permute(1, 2, 0), tg.tensor(expected))


@pytest.mark.parametrize(
    ("mode", "fill", "expected"),
    [
        ("RGB", (9,), (9, 9, 9)),
        ("RGB", [1, 2.5, 3], (1, 2, 3)),
        ("RGB", None, (0, 0, 0)),
        ("L", 127.6, 127),
        ("L", "white", 255),
        ("F", 0.5, 0.5),
    ],
)
def test_forms_of_fill(mode, fill, expected):
    assert T.RandomCrop((8, 11), 1, fill=fill)(PICTURE.convert(mode)).getpixel((0, 0)) == expected


def test_fill_may_be_none_and_is_for_constant_padding_only():
    assert T.RandomCrop(3, 1, fill=None)(tg.ones(1, 1, 1)).sum().item() == 1
    crop = T.RandomCrop(3, 1, fill=(1, 2, 3), padding_mode="edge")
    assert crop(Image.new("L", (1, 1), 7)) == Image.new("L", (3, 3), 7)


def test_padding_keeps_a_palette():
    picture = PICTURE.convert("P")
    crop = T.RandomCrop((8, 11), 1, padding_mode="edge")
    np.testing.assert_array_equal(crop(picture).convert("RGB"), crop(picture.convert("RGB")))


def test_pad_if_needed_keeps_the_whole_image():
    result = T.RandomCrop(12, pad_if_needed=True)(tg.ones(1, 6, 9))
    assert (result.shape, result.sum().item()) == ((1, 12, 12), 54)


@pytest.mark.parametrize("size", [(3, 4), (13, 20), (6, 2), (1, 1), (14, 7)])
@pytest.mark.parametrize(
    ("mode", "antialias"),
    [("bilinear", True), ("bilinear", False), ("nearest", False), ("nearest_exact", False)],
)
def test_resizing_a_tensor_is_pytorchs_interpolation(size, mode, antialias):
    torch, x = import_torch(), tg.rand(2, 3, 6, 9)
    expected = torch.nn.functional.interpolate(
        torch.tensor(x.numpy()), size, mode=mode.replace("_", "-"), antialias=antialias
    )
    assert_same(T.Resize(size, T.InterpolationMode[mode.upper()], None, antialias)(x), expected)


def test_resize_keeps_proportions_and_type():
    assert T.Resize(4)(PICTURE) == PICTURE.resize((6, 4), Image.Resampling.BILINEAR)
    assert T.Resize(5, Image.BICUBIC)(PICTURE) == PICTURE.resize((7, 5), Image.Resampling.BICUBIC)
    assert T.Resize(8, max_size=10)(tg.ones(1, 9, 6)).shape == (1, 10, 6)
    assert_same(T.Resize(1)(tg.tensor([[0, 1], [1, 1]]).byte()), tg.tensor([[1]]).byte())


def test_nearest_exact_is_pillows_nearest():
    resize = T.Resize((4, 5), T.InterpolationMode.NEAREST_EXACT)
    assert resize(PICTURE) == PICTURE.resize((5, 4), Image.Resampling.NEAREST)


@pytest.mark.parametrize("mode", [T.InterpolationMode.NEAREST, T.InterpolationMode.BILINEAR])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_resize_does_not_spread_a_missing_pixel(mode, bad):
    x, resize = tg.rand(1, 6, 8), T.Resize((3, 4), mode)
    expected = resize(x)
    x[0, 0, 0] = expected[0, 0, 0] = bad
    np.testing.assert_allclose(resize(x).numpy(), expected.numpy(), rtol=1e-5)


def test_a_resized_mask_is_true_wherever_a_true_pixel_reaches():
    assert T.Resize(1)(tg.tensor([[[True, False], [False, False]]])).tolist() == [[[True]]]


def test_resize_leaves_an_image_of_the_right_size_alone():
    x = tg.ones(1, 4, 6)
    resized = T.Resize(4, Image.BICUBIC)(x)
    assert tg.equal(resized, x) and resized is not x


def test_make_grid_stretches_the_top_of_the_range_as_torchvision_rounds_it():
    grid = make_grid(tg.ones(1, 1), normalize=True, value_range=(0.1, 0.7))
    assert grid[0].item() == (np.float32(0.7) - np.float32(0.1)) / np.float32(0.6)


def test_two_channels_are_saved_as_grey_and_alpha(tmp_path):
    save_image(tg.tensor([[[0.5]], [[1.0]]]), tmp_path / "x.png")
    with Image.open(tmp_path / "x.png") as picture:
        assert (picture.mode, picture.getpixel((0, 0))) == ("LA", (128, 255))


def test_make_grid():
    images = tg.tensor([1.0, 2.0, 5.0]).view(3, 1, 1, 1)
    grid = make_grid(list(images), nrow=2, padding=1, pad_value=9)
    assert grid.tolist() == [[[9] * 5, [9, 1, 9, 2, 9], [9] * 5, [9, 5, 9, 9, 9], [9] * 5]] * 3
    assert make_grid(tg.ones(4, 5, requires_grad=True)).shape == (3, 4, 5)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [0, 0.25, 0.5, 1]),
        ({"scale_each": True}, [0, 1, 0, 1]),
        ({"value_range": (1, 3)}, [0, 0, 0.5, 1]),
    ],
)
def test_make_grid_normalizes(options, expected):
    images = tg.tensor([0.0, 1, 2, 4]).view(2, 1, 1, 2)
    assert make_grid(images, padding=0, normalize=True, **options)[0, 0].tolist() == expected
    assert images.flatten().tolist() == [0, 1, 2, 4]


def test_save_image(tmp_path):
    save_image(to_tensor(PICTURE), tmp_path / "colour.png")
    save_image(tg.tensor([[-1.0, 0.5, 2.0]]), tmp_path / "grey.png")
    with Image.open(tmp_path / "colour.png") as colour, Image.open(tmp_path / "grey.png") as grey:
        np.testing.assert_array_equal(colour, PIXELS)
        assert np.asarray(grey)[0, :, 0].tolist() == [0, 128, 255]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: to_tensor(tg.ones(2, 2)), "not Tensor"),
        (lambda: to_tensor(np.ones(2)), "shape"),
        (lambda: T.Compose([T.ToTensor]), r"Write ToTensor\(\)"),
        (lambda: T.Normalize(0, 1)(PICTURE), "ToTensor"),
        (lambda: T.Normalize(0, [1, 0]), "cannot hold 0"),
        (lambda: T.Normalize([0] * 3, [1] * 3)(tg.ones(1, 2, 2)), "3 values for 1 channel"),
        (lambda: T.RandomCrop(7)(PICTURE), "cannot crop"),
        (lambda: T.RandomCrop(2, -1), "padding"),
        (lambda: T.RandomCrop(2, padding_mode="wrap"), "padding_mode"),
        (lambda: T.RandomHorizontalFlip(0)(PIXELS), "not ndarray"),
        (lambda: T.Resize(0), "size"),
        (lambda: T.Resize((2, 2), max_size=9), "max_size"),
        (lambda: T.Resize(2, Image.BICUBIC)(tg.ones(1, 4, 4)), "before ToTensor"),
        (lambda: make_grid(tg.ones(3)), "shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        call()


def test_a_subclass_may_choose_the_window():
    class Corner(T.RandomCrop):
        @staticmethod
        def get_params(img, output_size):
            return 2, 1, *output_size

    assert Corner(1)(tg.arange(9).view(1, 3, 3)).item() == 7
