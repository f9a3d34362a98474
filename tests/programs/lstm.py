import torch
from torch import nn
from torch.nn.utils import clip_grad_norm_

torch.manual_seed(3)
embed, head = nn.Embedding(11, 8), nn.Linear(16, 11)
lstm, drop = nn.LSTM(8, 16, num_layers=2, dropout=0.3, batch_first=True), nn.Dropout(0.1)
params = [p for module in (embed, lstm, head) for p in module.parameters()]
optimizer = torch.optim.RMSprop(params, lr=0.005, eps=1e-6)
text = torch.arange(4 * 85).view(4, -1) ** 2 % 11

state = (torch.zeros(2, 4, 16), torch.zeros(2, 4, 16))
for start in range(0, 84, 7):
    out, state = lstm(embed(text[:, start : start + 7]), [s.detach() for s in state])
    loss = nn.CrossEntropyLoss()(head(drop(out)).transpose(1, 2), text[:, start + 1 : start + 8])
    optimizer.zero_grad()
    loss.backward()
    print(loss.item(), clip_grad_norm_(params, 0.25).item())
    optimizer.step()
