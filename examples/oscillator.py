"""A physics-informed network: it learns how a damped oscillator moves from the equation alone.

The equation is u'' + 2·d·u' + w²·u = 0, starting at rest from u = 1. There is no data. The loss is
how far the network's own derivatives are from obeying it, so training takes a third derivative.
"""

import argparse
import contextlib
import math
from pathlib import Path

from matplotlib.figure import Figure
from tqdm import trange

import tinygrad_edu as tg
from tinygrad_edu import nn

DAMPING, FREQUENCY = 2.0, 20.0  # d and w


def exact(t):
    w = math.sqrt(FREQUENCY**2 - DAMPING**2)
    return tg.exp(-DAMPING * t) * (tg.cos(w * t) + DAMPING / w * tg.sin(w * t))


def derivative(u, t):
    """du/dt at every time. Each u depends on its own t alone, so one backward pass finds all."""
    return tg.autograd.grad(u.sum(), t, create_graph=True)[0]


def physics_loss(position, t):
    u = position(t)
    velocity = derivative(u, t)
    acceleration = derivative(velocity, t)
    error = (acceleration + 2 * DAMPING * velocity) / FREQUENCY**2 + u
    start = (u[0] - 1) ** 2 + (velocity[0] / FREQUENCY) ** 2
    return error.square().mean() + 0.1 * start.sum()


def train(steps):
    first, rest = nn.Linear(1, 32), nn.Sequential(nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 1))

    def position(t):
        return rest(first(30 * (t - 0.5)).sin())  # waves of many frequencies to build from

    t = tg.linspace(0, 1, 64).unsqueeze(1).requires_grad_()
    optimizer = tg.optim.Adam([*first.parameters(), *rest.parameters()], lr=0.01)
    schedule = tg.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C keeps what has been learned
        for _ in (bar := trange(steps)):
            optimizer.zero_grad()
            loss = physics_loss(position, t)
            loss.backward()
            optimizer.step()
            schedule.step()
            bar.set_postfix(loss=f"{loss:.1e}", refresh=False)
    return position


def plot(t, learned, path):
    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.subplots()
    axes.plot(t, exact(t), color="lightgray", linewidth=6, label="exact solution")
    axes.plot(t, learned, label="network")
    axes.set(xlabel="time t", ylabel="position u", title="A damped oscillator, from its equation")
    axes.legend()
    figure.savefig(path, dpi=120)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, default=Path("out", "oscillator"))
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if args.steps < 1:
        raise SystemExit("error: --steps must be at least 1")
    try:
        args.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SystemExit(f"error: {error}") from None

    tg.manual_seed(args.seed)
    position = train(args.steps)
    t = tg.linspace(0, 1, 300).unsqueeze(1)
    learned = position(t).detach()
    plot(t, learned, args.out / "oscillator.png")
    print(
        f"largest error {(learned - exact(t)).abs().max():.4f}; see {args.out / 'oscillator.png'}"
    )


if __name__ == "__main__":
    main()
