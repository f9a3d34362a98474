"""The engine. It knows no op by name.

Read it in this order: `tracked` (a value with a history), `op` and `rule` (how a history is
recorded), `node` (what is recorded) and `backward` (the walk that turns it into gradients).
"""
