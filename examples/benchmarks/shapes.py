"""Other shapes of each standard workload, drawn from a seed, so that none was tuned to."""

import random


def draw(family, seed):
    """The keywords that make one shape of the workload."""
    source = random.Random(f"{family} {seed}")
    between, any_of = source.randint, source.choice
    if family == "online":
        return dict(widths=(between(400, 1000), between(12, 32), between(12, 32), 10))
    if family == "chain":
        return dict(length=between(200, 500), size=between(2, 30))
    if family == "mlp":
        return dict(widths=(between(500, 1000), between(90, 200), 10), batch=between(40, 100))
    if family == "wide":
        widths = (between(500, 1000), between(700, 1300), between(700, 1300), 10)
        return dict(widths=widths, batch=between(150, 350))
    if family == "cnn":
        images = dict(batch=between(40, 80), colours=any_of([1, 3]), side=between(24, 34))
        channels = (between(16, 40), between(32, 72))
        return dict(**images, channels=channels, kernel=any_of([3, 5]), hidden=between(80, 160))
    if family == "resnet":
        return dict(batch=between(20, 50), width=between(12, 28))
    if family == "gpt":
        heads = between(3, 6)
        sizes = dict(width=heads * between(20, 40), context=between(40, 100), batch=between(8, 16))
        return dict(blocks=between(3, 5), heads=heads, **sizes)
    sizes = dict(inputs=between(15, 60), hidden=between(90, 200), batch=between(30, 90))
    return dict(steps=between(20, 40), **sizes)
