"""The dense workloads in JAX, each compiled whole with `jit`. They start from the same weights and
data as the others, so their first loss is the same."""

from itertools import pairwise

import jax
import jax.numpy as jnp

import tinygrad_edu as tg


def start(widths):
    layers = [tg.nn.Linear(*pair) for pair in pairwise(widths)]
    return [(jnp.array(m.weight.detach().numpy().T), jnp.array(m.bias.tolist())) for m in layers]


def stepper(loss_fn, update, params, x, y):
    def compute(params, state, x, y):
        loss, gradients = jax.value_and_grad(loss_fn)(params, x, y)
        return *update(params, gradients, state), loss

    compiled = jax.jit(compute, donate_argnums=(0, 1))
    state = (jnp.zeros(()), *[jax.tree.map(jnp.zeros_like, params) for _ in range(update.averages)])
    x, y = jnp.array(x.numpy()), jnp.array(y.numpy())

    def step():
        nonlocal params, state
        params, state, loss = compiled(params, state, x, y)
        return loss.block_until_ready()

    return step


def squared_error(params, x, y):
    for weight, bias in params:
        x = jax.nn.sigmoid(x @ weight + bias)
    return jnp.mean((x - y) ** 2)


def cross_entropy(params, x, y):
    for weight, bias in params[:-1]:
        x = jax.nn.relu(x @ weight + bias)
    log_p = jax.nn.log_softmax(x @ params[-1][0] + params[-1][1])
    return -jnp.take_along_axis(log_p, y[:, None], 1).mean()


def sgd(params, gradients, state):
    return jax.tree.map(lambda p, g: p - 0.25 * g, params, gradients), state


def momentum(params, gradients, state):
    velocity = jax.tree.map(lambda v, g: 0.9 * v + g, state[1], gradients)
    return jax.tree.map(lambda p, v: p - 0.01 * v, params, velocity), (state[0], velocity)


def adam(params, gradients, state):
    t = state[0] + 1
    m = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, state[1], gradients)
    v = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, state[2], gradients)

    def moved(p, m, v):
        return p - 1e-3 * m / (1 - 0.9**t) / (jnp.sqrt(v / (1 - 0.999**t)) + 1e-8)

    return jax.tree.map(moved, params, m, v), (t, m, v)


sgd.averages, momentum.averages, adam.averages = 0, 1, 2


def online():
    return stepper(squared_error, sgd, start([784, 20, 20, 10]), tg.rand(1, 784), tg.rand(1, 10))


def mlp():
    params = start([784, 128, 10])
    return stepper(cross_entropy, momentum, params, tg.rand(64, 784), tg.randint(10, (64,)))


def wide():
    params = start([784, 1024, 1024, 10])
    return stepper(cross_entropy, adam, params, tg.rand(256, 784), tg.randint(10, (256,)))
