"""Small training programs. Each gives a model, its loss, a batch, and a maker of its optimiser."""

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F


def sgd(parameters):
    return tg.optim.SGD(parameters, 0.1, momentum=0.9, weight_decay=0.1)


def classifier(layers, shape, loss=F.cross_entropy, optimizer=sgd):
    def program():
        batch = tg.randn(6, *shape), tg.randint(3, (6,))
        return nn.Sequential(*layers()), lambda m, x, y: loss(m(x), y), batch, optimizer

    return program


def on_scores(loss, optimizer=sgd):
    return classifier(lambda: [nn.Linear(4, 3)], [4], loss, optimizer)


def on_words(layers, loss):
    def program():
        model = nn.ModuleList([nn.Embedding(9, 4, padding_idx=2), *layers()])
        return model, loss, [tg.randint(9, (5, 6))], tg.optim.AdamW

    return program


def convolutional():
    first = nn.Conv2d(1, 2, 3, padding=1), nn.BatchNorm2d(2), nn.ReLU(inplace=True)
    return *first, nn.MaxPool2d(2), nn.Dropout2d(0.3), nn.Flatten(), nn.Linear(8, 3)


def attend(model, words):
    x = model[1](model[0](words), src_key_padding_mask=(words > 5).T)
    return F.cross_entropy(model[2](x).flatten(0, 1), words.flatten(), ignore_index=3)


def sample(scores, y):
    p = scores.softmax(1)
    picks = [p.multinomial(1), p.multinomial(2, True), tg.randint(3, (6, 1))]
    noise = tg.randn_like(p) + tg.rand(3) + p.bernoulli() + tg.normal(p.detach(), 1.0)
    return (p * noise)[tg.randperm(6)].gather(1, tg.cat(picks, 1)).sum()


def search(scores, y):
    picked = scores.max(1).values + scores.sort(1).values[:, 0] + scores.topk(2).values[:, 1]
    counted = y.bincount(minlength=3)[y] + F.one_hot(y, 3)[:, 0] + (scores > 0).any(1)
    return (picked * counted * scores.argmin(1)).sum() + scores[y > 0].sum() * y.unique().sum()


def write(scores, y):
    z = scores * 1
    z[tg.arange(6), y] = scores[:, 0]
    z = z.scatter_add(1, y[:, None], scores).index_select(1, y)
    z = z.repeat_interleave(y.argsort(), 0)
    return (z.nan_to_num() * tg.tensor(scores)[0, 0]).square().mean()


def weighted(scores, y):
    weight = scores.detach()[0].abs()
    return F.cross_entropy(scores, y, weight, ignore_index=0, label_smoothing=0.1)


PROGRAMS = {
    "mlp": classifier(lambda: [nn.Linear(4, 5), nn.Sigmoid(), nn.Linear(5, 3)], [4]),
    "norms": classifier(lambda: [nn.Linear(4, 3), nn.LayerNorm(3), nn.BatchNorm1d(3)], [4]),
    "dropout": classifier(lambda: [nn.Linear(4, 3), nn.GELU(), nn.Dropout(0.5)], [4]),
    "cnn": classifier(convolutional, [1, 4, 4], optimizer=tg.optim.Adam),
    "lstm": on_words(lambda: [nn.LSTM(4, 3)], lambda m, x: m[1](m[0](x))[0].square().sum()),
    "transformer": on_words(lambda: [nn.TransformerEncoderLayer(4, 2, 8), nn.Linear(4, 9)], attend),
    "detach": on_scores(lambda s, y: (s * s.detach() * s.data.long()).sum(), tg.optim.Adagrad),
    "binary": on_scores(lambda s, y: F.binary_cross_entropy(s[:, 0].sigmoid(), y / 2)),
    "class weights": on_scores(weighted, tg.optim.RMSprop),
    "sampling": on_scores(sample, tg.optim.Adadelta),
    "searching": on_scores(search),
    "writing": on_scores(write),
}
