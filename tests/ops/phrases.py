"""What each formula in words means, in loops and plain NumPy. No op is used for that.

A meaning takes, by name, any of g, out, the op's arguments, and `own` for the rule's own input.
A reduction's g and out come with the reduced axes at size 1.
"""

import itertools
import math

import numpy as np

from tinygrad_edu.ops.regions import Region

PHRASES = {}


def means(*phrases):
    def register(meaning):
        PHRASES.update(dict.fromkeys(phrases, meaning))
        return meaning

    return register


def summed_to(x, shape):
    """x, summed over the axes that broadcasting adds to this shape, or stretches."""
    x = np.broadcast_to(x, np.broadcast_shapes(np.shape(x), shape))
    x = x.sum(tuple(range(x.ndim - len(shape))))
    return x.sum(tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)


# Shapes
means("g, in the shape of x")(lambda g, x: g.reshape(x.shape))
means("g, with the axes put back")(lambda g, order: np.moveaxis(g, range(g.ndim), order))
means("g, summed over the copies")(lambda g, x: summed_to(g, x.shape))
means("g, flipped")(lambda g, axes: np.flip(g, axes))
means("its own slice of g")(lambda g, own, is_own: g[is_own].reshape(own.shape))

# Reductions
means("g, for every term")(lambda g, x: g * np.ones(x.shape))


@means("g / n, for each of the n terms")
def _(g, x, axes):
    return g * np.ones(x.shape) / np.ones(x.shape).sum(axes, keepdims=True)


@means("g, split evenly among the elements of x that equal out")
def _(g, x, out, axes):
    return g * (x == out) / (x == out).sum(axes, keepdims=True)


@means("the sum of g from here to the end")
def _(g, axis):
    later = np.tri(g.shape[axis])  # [j, k] is 1 where j is at k or after it
    return np.moveaxis(np.moveaxis(g, axis, -1) @ later, -1, axis)


@means("g · the product of the other factors in x")
def _(g, x):
    share = np.zeros(x.shape)
    for k in range(x.shape[-1]):
        share[..., k] = g * np.delete(x, k, -1).prod(-1)
    return share


@means("the sum of (g · the product of the other factors in x) from here to the end")
def _(g, x):
    share = np.zeros(x.shape)
    for here, later in itertools.combinations_with_replacement(range(x.shape[-1]), 2):
        share[..., here] += g[..., later] * np.delete(x[..., : later + 1], here, -1).prod(-1)
    return share


@means("-g · weights / n at the labels, else 0 (n is Σ weights for a mean, 1 for a sum)")
def _(g, log_p, labels, weights, is_mean):
    share = np.zeros(log_p.shape)
    for row, label in enumerate(labels):
        share[row, label] = -g * weights[row] / (weights.sum() if is_mean else 1)
    return share


# Indexing
def _addresses(shape, strides):
    return np.array([np.dot(at, strides) for at in np.ndindex(shape)], int).reshape(shape)


def _places(shape, key):
    """For each element that the key picks, its number in an array of this shape."""
    numbers = np.arange(math.prod(shape)).reshape(shape)
    if key and isinstance(view := key[0], Region):
        number_at = dict(zip(_addresses(shape, view.base_strides).flat, numbers.flat, strict=True))
        addresses = view.start + _addresses(view.shape, view.strides)
        numbers, key = np.vectorize(number_at.get, [int])(addresses), key[1:]
    return np.asarray(numbers[key])


@means("g, added at the places that were read")
def _added_at(g, own, key):
    share = np.zeros(own.shape)
    for place, value in zip(_places(own.shape, key).flat, g.flat, strict=True):
        share.flat[place] += value
    return share


means("g, added at the places that the view shows")(
    lambda g, own, region: _added_at(g, own, (region,))
)
means("g at the places added to")(lambda g, key: g.ravel()[_places(g.shape, key)])


@means("g at the places written (0 for a value that a later one replaced)")
def _(g, key):
    places = _places(g.shape, key)
    order = list(places.flat)
    share = [0 if place in order[i + 1 :] else g.flat[place] for i, place in enumerate(order)]
    return np.reshape(share, places.shape)


@means("g, with 0 at the places written")
def _(g, key):
    share = g.copy()
    share.flat[_places(g.shape, key).ravel()] = 0
    return share


# Products
means("g, summed over the samples that share the bias")(lambda g, bias: summed_to(g, bias.shape))


@means("gᵀ @ x, taking each sample as a row")
def _(g, x):
    return sum(np.outer(g[sample], x[sample]) for sample in np.ndindex(x.shape[:-1]))


def _contracted(spec, g, a, b, which):
    """For every choice of the letters, one operand's element gets g times the other's."""
    letters = dict(zip("abg", spec.replace("->", ",").split(","), strict=True))
    arrays = {"a": a, "b": b, "g": g}
    sizes = {}
    for name, array in arrays.items():
        for letter, size in zip(letters[name], array.shape, strict=True):
            sizes[letter] = size if size != 1 else sizes.get(letter, 1)
    share, other = np.zeros(arrays[which].shape), "b" if which == "a" else "a"
    for choice in np.ndindex(*sizes.values()):
        chosen = dict(zip(sizes, choice, strict=True))
        at = {  # an axis of size 1 is broadcast
            name: tuple(chosen[c] % n for c, n in zip(letters[name], array.shape, strict=True))
            for name, array in arrays.items()
        }
        share[at[which]] += g[at["g"]] * arrays[other][at[other]]
    return share


means("g, contracted with b")(lambda spec, g, a, b: _contracted(spec, g, a, b, "a"))
means("g, contracted with a")(lambda spec, g, a, b: _contracted(spec, g, a, b, "b"))


# Windows
def _cover(window):
    """[h, w, i, j, r, s] is 1 if, at stop (h, w), the window's cell (i, j) lies on pixel (r, s)."""
    cover = np.zeros((*window.stops, *window.kernel, *window.image))
    for stop, cell in itertools.product(np.ndindex(window.stops), np.ndindex(window.kernel)):
        pixel = np.multiply(stop, window.stride) + np.multiply(cell, window.dilation)
        pixel -= window.padding
        if (pixel >= 0).all() and (pixel < window.image).all():
            cover[(*stop, *cell, *pixel)] = 1
    return cover


def _ungrouped(weight, groups):
    """The filters over all channels, with 0 for those of the other groups."""
    full = np.zeros((len(weight), groups, *weight.shape[1:]))
    for o, own in enumerate(weight):
        full[o, o * groups // len(weight)] = own
    return np.concatenate(np.moveaxis(full, 1, 0), 1)


def _conv(x, weight, window, groups):
    return np.einsum("ncrs,ocij,hwijrs->nohw", x, _ungrouped(weight, groups), _cover(window))


def _conv_transpose(y, weight, window, groups):
    return np.einsum("nohw,ocij,hwijrs->ncrs", y, _ungrouped(weight, groups), _cover(window))


def _windows_times_pixels(x, y, window, groups):
    pairs = zip(np.split(x, groups, 1), np.split(y, groups, 1), strict=True)
    return np.concatenate([np.einsum("ncrs,nohw,hwijrs->ocij", *p, _cover(window)) for p in pairs])


PHRASES |= {
    "conv(g, weight)": lambda g, weight, window, groups: _conv(g, weight, window, groups),
    "conv(x, g)": lambda g, x, window, groups: _conv(x, g, window, groups),
    "conv_transpose(g, weight)": lambda g, weight, window, groups: _conv_transpose(
        g, weight, window, groups
    ),
    "conv_transpose(y, g)": lambda g, y, window, groups: _conv_transpose(y, g, window, groups),
    "each window of x times its pixel of g, summed": lambda g, x, window, groups: (
        _windows_times_pixels(x, g, window, groups)
    ),
    "each window of g times its pixel of y, summed": lambda g, y, window, groups: (
        _windows_times_pixels(g, y, window, groups)
    ),
    "g, summed over images and pixels": lambda g: np.einsum("nohw->o", g),
}


def _counted(chosen, shape, window):
    """[n, c, h, w, i, j] is 1 for the cells that count: every one, or the chosen one."""
    numbers = np.arange(math.prod(window.kernel)).reshape(window.kernel)
    if chosen is None:
        return np.ones((*shape, *window.kernel))
    return chosen[..., None, None] == numbers


@means("g, added to every cell of its window (or to the chosen cell, if there is one)")
def _(g, chosen, window):
    return np.einsum(
        "nchw,nchwij,hwijrs->ncrs", g, _counted(chosen, g.shape, window), _cover(window)
    )


@means("g, summed over each window (or read at the chosen cell, if there is one)")
def _(g, y, chosen, window):
    return np.einsum(
        "ncrs,nchwij,hwijrs->nchw", g, _counted(chosen, y.shape, window), _cover(window)
    )


@means("g, added at the first maximum in each window of x")
def _(g, x, window):
    share, is_under = np.zeros(x.shape), _cover(window).any((2, 3))
    for n, c, h, w in np.ndindex(g.shape):
        pixels = [(n, c, *pixel) for pixel in np.argwhere(is_under[h, w])]
        share[max(pixels, key=x.__getitem__)] += g[n, c, h, w]
    return share
