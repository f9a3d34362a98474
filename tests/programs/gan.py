"""Two optimisers, and a gradient penalty that needs second derivatives."""

import torch
from torch import nn, optim

torch.manual_seed(4)
generator = nn.Sequential(nn.Linear(4, 16), nn.Tanh(), nn.Linear(16, 2))
critic = nn.Sequential(nn.Linear(2, 16), nn.LeakyReLU(0.2, True), nn.Linear(16, 1), nn.Sigmoid())
for_generator = optim.Adam(generator.parameters(), lr=0.01, betas=(0.5, 0.999))
for_critic = optim.Adam(critic.parameters(), lr=0.01, betas=(0.5, 0.999))
bce, label = nn.BCELoss(), torch.empty(20)

for _ in range(12):
    real = torch.normal(3.0, 0.5, size=(20, 2)).requires_grad_()
    fake = generator(torch.randn(20, 4))

    critic.zero_grad()
    verdict = critic(real).view(-1)
    (slope,) = torch.autograd.grad(verdict.sum(), real, create_graph=True)
    real_loss = bce(verdict, label.fill_(1)) + slope.pow(2).sum(1).mean()
    real_loss.backward()
    fake_loss = bce(critic(fake.detach()).view(-1), label.fill_(0))
    fake_loss.backward()
    for_critic.step()

    generator.zero_grad()
    loss = bce(critic(fake).view(-1), label.fill_(1))
    loss.backward()
    for_generator.step()
    print(real_loss.item(), fake_loss.item(), loss.item())
