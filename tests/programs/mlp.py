import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset, random_split

torch.manual_seed(1)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
x = torch.randn(300, 12)
train, held_out = random_split(TensorDataset(x, x[:, :3].argmax(dim=1)), [0.8, 0.2])
model = nn.Sequential(nn.Linear(12, 32), nn.ReLU(), nn.Dropout(0.2), nn.Linear(32, 3)).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=1, gamma=0.5)
criterion = nn.CrossEntropyLoss()

for _ in range(3):
    model.train()
    for inputs, labels in DataLoader(train, batch_size=50, shuffle=True):
        loss = criterion(model(inputs.to(device)), labels.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(loss.item())
    scheduler.step()
    model.eval()
    with torch.no_grad():
        for inputs, labels in DataLoader(held_out, batch_size=64):
            _, predicted = torch.max(model(inputs).data, 1)
            print((predicted == labels).float().mean().item())
