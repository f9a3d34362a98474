"""Every read of a tensor's numbers is an op. So the ops of one training step, run again on other
data, other weights and another seed, must give what the step itself gives on those."""

import pytest
from core.programs import PROGRAMS

import tinygrad_edu as tg
from tinygrad_edu import ops
from tinygrad_edu.core.watching import watching
from tinygrad_edu.tensors.mutation import update


class Step:
    """A model, its optimiser and a batch, all drawn from a seed."""

    def __init__(self, program, seed):
        tg.manual_seed(seed)
        self.model, self.loss_of, self.batch, make_optimizer = program()
        self.optimizer = make_optimizer(self.model.parameters())
        self.run()  # after which the optimiser has its state

    def run(self, after_backward=lambda loss: None):
        self.optimizer.zero_grad()
        loss = self.loss_of(self.model, *self.batch)
        loss.backward()
        after_backward(loss)
        self.optimizer.step()
        return loss

    def tensors(self):
        state = [x for each in self.optimizer.state.values() for x in each.values()]
        return [*self.batch, *self.model.parameters(), *self.model.buffers(), *state]

    def grads(self):
        return [p.grad for p in self.model.parameters()]


def record(step):
    """Each op with its arguments and result, and between them the call of backward."""
    events = []
    with watching(lambda *event: events.append(event)):
        loss = step.run(lambda loss: events.append((None, [loss], step.grads())))
    return events, loss


def run_again(events, recorded, step):
    """Do to `step`'s tensors what the events did to those of `recorded`."""
    twins = {id(a): b for a, b in zip(recorded.tensors(), step.tensors(), strict=True)}
    step.optimizer.zero_grad()
    for op, given, result in events:
        args = [twins.get(id(arg), arg) for arg in given]
        if op is None:
            args[0].backward()
            twins |= {id(old): new for old, new in zip(result, step.grads(), strict=True)}
        # A write in place also gives its target the history of what is written.
        elif op is ops.write:
            twins[id(result)] = update(*args)
        elif op is ops.assign_in_place:
            twins[id(result)] = twins[id(given[1])] = op(*args)
        else:
            twins[id(result)] = op(*args)
    return twins


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_recorded_ops_are_the_whole_step(name):
    recorded, replayed, eager = (Step(PROGRAMS[name], seed) for seed in (0, 1, 1))
    events, loss = record(recorded)
    for seed in (2, 3):
        tg.manual_seed(seed)
        twins = run_again(events, recorded, replayed)
        tg.manual_seed(seed)
        assert twins[id(loss)].item() == eager.run().item() != loss.item()
        for got, expected in zip(replayed.tensors(), eager.tensors(), strict=True):
            assert tg.equal(got, expected)
