import math

import torch
import torch.nn as nn
from torch.nn import functional as F

WORDS, WIDTH, LENGTH = 13, 16, 8


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH, bias=False)
        self.drop = nn.Dropout(0.1)
        self.register_buffer("allowed", torch.tril(torch.ones(LENGTH, LENGTH)))

    def forward(self, x):
        batch, length, _ = x.shape
        q, k, v = self.qkv(self.norm(x)).view(batch, length, 3, 2, -1).permute(2, 0, 3, 1, 4)
        scores = q @ k.transpose(-2, -1) / math.sqrt(k.size(-1))
        scores.masked_fill_(self.allowed[:length, :length] == 0, float("-inf"))
        mixed = self.drop(F.softmax(scores, dim=-1)) @ v
        return x + mixed.transpose(1, 2).contiguous().view(batch, length, WIDTH)


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = (
            nn.Embedding(WORDS, WIDTH),
            nn.Parameter(torch.zeros(LENGTH, WIDTH)),
        )
        self.attention = Attention()
        self.layer = nn.TransformerEncoderLayer(WIDTH, 2, 32, activation="gelu", batch_first=True)
        self.head = nn.Linear(WIDTH, WORDS, bias=False)
        self.head.weight = self.words.weight
        nn.init.normal_(self.words.weight, std=0.2)

    def forward(self, text):
        length = text.size(1)
        x = self.attention(self.words(text) + self.places[:length])
        return self.head(self.layer(x, torch.ones(length, length).triu(1).bool()))


torch.manual_seed(5)
model, data = GPT(), torch.arange(200) * 5 % WORDS
optimizer = torch.optim.AdamW(model.parameters(), lr=0.01)
for _ in range(12):
    starts = torch.randint(len(data) - LENGTH, (6,))
    pieces = torch.stack([data[i : i + LENGTH + 1] for i in starts])
    loss = F.cross_entropy(model(pieces[:, :-1]).view(-1, WORDS), pieces[:, 1:].reshape(-1))
    optimizer.zero_grad(set_to_none=True)
    loss.backward()
    optimizer.step()
    print(loss.item())

text = torch.zeros((1, 1), dtype=torch.long)
for _ in range(10):
    odds = model.eval()(text[:, -LENGTH:])[:, -1, :].softmax(dim=-1)
    text = torch.cat((text, torch.multinomial(odds, num_samples=1)), dim=1)
print(*text[0].tolist())
