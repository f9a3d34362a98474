"""A classifier and an autoencoder that share a convolutional encoder."""

import torch
import torch.nn as nn
import torch.nn.functional as F


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm = nn.Conv2d(3, 8, 3, padding=1, bias=False), nn.BatchNorm2d(8)
        self.second, self.drop = nn.Conv2d(8, 8, 3, padding=1), nn.Dropout2d(0.2)
        self.head = nn.Linear(8 * 6 * 6, 4)
        self.decoder = nn.ConvTranspose2d(8, 3, 2, stride=2)

    def forward(self, x):
        x = F.relu(self.norm(self.first(x)), inplace=True)
        out = self.drop(self.second(x))
        out += x
        out = F.dropout(F.max_pool2d(out, 2), 0.25, self.training)
        return F.log_softmax(self.head(out.view(out.size(0), -1)), dim=1), self.decoder(out)


torch.manual_seed(2)
net = Net()
optimizer = torch.optim.Adadelta(net.parameters())
for step in range(12):
    net.train(step % 4 != 3)
    images, labels = torch.rand(10, 3, 12, 12), torch.randint(0, 4, (10,))
    net.zero_grad()
    scores, rebuilt = net(images)
    loss = F.nll_loss(scores, labels) + F.mse_loss(torch.sigmoid(rebuilt), images)
    loss.backward()
    optimizer.step()
    print(loss.item())
