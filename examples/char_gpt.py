"""Train a small transformer to continue a text, one character at a time, and sample from it.

python examples/char_gpt.py             # on the Python reference that comes with Python
python examples/char_gpt.py book.txt
"""

import argparse
import re
import sys
import unicodedata
from pathlib import Path
from pydoc_data.topics import topics

from charset_normalizer import from_path
from tqdm import trange

import tinygrad_edu as tg
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F

CONTEXT, WIDTH, HEADS, BLOCKS, BATCH = 64, 128, 4, 4, 12


class Block(nn.Module):
    """Each position gathers from the earlier ones, then thinks on its own."""

    def __init__(self):
        super().__init__()
        self.to_qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.from_heads = nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(
            nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH)
        )

    def forward(self, x):
        parts = self.to_qkv(x).chunk(3, dim=2)
        q, k, v = (part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in parts)
        gathered = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.from_heads(gathered.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class GPT(nn.Module):
    def __init__(self, characters):
        super().__init__()
        self.character = nn.Embedding(characters, WIDTH)
        self.position = nn.Embedding(CONTEXT, WIDTH)
        self.blocks = nn.Sequential(*[Block() for _ in range(BLOCKS)])
        self.to_scores = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, characters))

    def forward(self, codes):
        """At each position, a score for every character that might come next."""
        x = self.character(codes) + self.position(tg.arange(codes.size(1)))
        return self.to_scores(self.blocks(x))


@tg.no_grad()
def continued(model, codes, length):
    for _ in range(length):
        scores = model(tg.tensor([codes[-CONTEXT:]]))[0, -1]
        codes = [*codes, tg.multinomial(F.softmax(scores / 0.8, dim=0), 1).item()]
    return codes


def read_text(path):
    if path is None:
        return "\n".join(topics.values())
    try:
        decoded = from_path(path).best()
    except OSError as error:
        raise SystemExit(f"error: {error}") from None
    if decoded is None:
        raise SystemExit(f"error: {path} is not a text file")
    return unicodedata.normalize("NFC", re.sub("\r\n?", "\n", str(decoded)))  # one form of é


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", nargs="?", type=Path, help="the text to learn from")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--prompt", help="the text to continue; default: the file's beginning")
    parser.add_argument("--length", type=int, default=500, help="characters to sample")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("out", "char_gpt"))
    args = parser.parse_args(argv)

    if args.steps < 1:
        raise SystemExit("error: --steps must be at least 1")
    text = read_text(args.file)
    if len(text) <= CONTEXT:
        raise SystemExit(f"error: the text has {len(text)} characters, and needs over {CONTEXT}")
    alphabet, prompt = sorted(set(text)), args.prompt or text[:16]
    if unknown := set(prompt) - set(alphabet):
        raise SystemExit(f"error: the prompt has {sorted(unknown)}, which the text never uses")
    code = {character: i for i, character in enumerate(alphabet)}
    codes = tg.tensor([code[character] for character in text])
    try:
        args.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SystemExit(f"error: {error}") from None

    tg.manual_seed(args.seed)
    model = GPT(len(alphabet))
    optimizer = tg.optim.AdamW(model.parameters(), lr=2e-3)
    schedule = tg.optim.lr_scheduler.CosineAnnealingLR(optimizer, args.steps, eta_min=1e-4)
    path = args.out / "model.pt"
    try:
        for step in (progress := trange(1, args.steps + 1, leave=False, disable=None)):
            starts = tg.randint(len(codes) - CONTEXT, (BATCH, 1))
            pieces = codes[starts + tg.arange(CONTEXT + 1)]
            loss = F.cross_entropy(model(pieces[:, :-1]).flatten(0, 1), pieces[:, 1:].flatten())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            if step % 200 == 0 or step in (1, args.steps):
                progress.write(f"step {step}: loss {loss.item():.3f}")
    except KeyboardInterrupt:
        path = args.out / "interrupted.pt"  # so that an earlier, finished model stays

    tg.save({"model": model.state_dict(), "alphabet": alphabet}, path)
    sample = "".join(alphabet[i] for i in continued(model, [code[c] for c in prompt], args.length))
    (args.out / "sample.txt").write_text(sample, encoding="utf-8")
    sys.stdout.reconfigure(errors="replace")  # a terminal may lack some of the text's characters
    print(f"\n{sample}\n\nSaved {path.name} and sample.txt in {args.out}")


if __name__ == "__main__":
    main()
