import pytest
import torch
from torch import nn

from mitocount import MitocountError
from mitocount.base.progress import silent
from mitocount.training.loading import load
from mitocount.training.loop import fit

CPU = torch.device("cpu")


def draw(rng):
    return rng.normal(size=(8, 2)).astype("float32")


class Line:
    seed, epochs, steps, identity, validation_loss = 0, 4, 10, "line", None

    def __init__(self, rate=0.05):
        torch.manual_seed(0)
        self.network = nn.Sequential(nn.Dropout(0.1), nn.Linear(2, 1))
        self.optimizer = torch.optim.SGD(self.network.parameters(), rate, momentum=0.5)
        self.schedule = torch.optim.lr_scheduler.ExponentialLR(self.optimizer, 0.99)

    def batches(self, epoch, average):
        return load(draw, (self.seed, epoch), self.steps, 0)

    def loss(self, batch):
        return (self.network(batch).float() - batch.sum(1, keepdim=True)).square().mean()


def killed_at(step):
    def progress(stage, done, total):
        if done == step:
            raise KeyboardInterrupt

    return progress


def test_a_killed_run_goes_on_to_the_same_weights(tmp_path):
    whole = fit(Line(), CPU, tmp_path / "whole.pt", silent)
    with pytest.raises(KeyboardInterrupt):
        fit(Line(), CPU, tmp_path / "parts.pt", killed_at(25))
    steps = []
    resumed = fit(Line(), CPU, tmp_path / "parts.pt", lambda stage, done, total: steps.append(done))
    assert steps[0] == 21 and torch.equal(resumed[1].weight, whole[1].weight)
    assert whole[1].weight.min() > 0.7


def test_the_epoch_of_lowest_validation_loss_is_kept_across_a_kill(tmp_path):
    losses, weights = iter([3, 1, 2, 4]), []

    def recipe():
        line = Line()
        line.validation_loss = lambda: weights.append(line.network[1].weight.clone()) or next(losses)
        return line

    with pytest.raises(KeyboardInterrupt):
        fit(recipe(), CPU, tmp_path / "a.pt", killed_at(25))
    kept = fit(recipe(), CPU, tmp_path / "a.pt", silent)[1].weight
    assert [torch.equal(kept, each) for each in weights] == [False, True, False, False]


def test_another_runs_or_a_damaged_checkpoint_is_refused(tmp_path):
    fit(Line(), CPU, checkpoint := tmp_path / "a.pt", silent)
    (other := Line()).identity = "other"
    with pytest.raises(MitocountError, match="other data or options"):
        fit(other, CPU, checkpoint, silent)
    checkpoint.write_bytes(checkpoint.read_bytes()[:200])
    with pytest.raises(MitocountError, match="damaged"):
        fit(Line(), CPU, checkpoint, silent)


def test_divergence_is_an_error(tmp_path):
    with pytest.raises(MitocountError, match="diverged"):
        fit(Line(rate=1e9), CPU, tmp_path / "a.pt", silent)


def unreadable(rng):
    raise MitocountError("a.jpg", "it cannot be read", "Restore it")


def test_workers_change_neither_batches_nor_errors():
    assert torch.equal(*(torch.stack(list(load(draw, (0, 0), 5, workers))) for workers in (0, 1)))
    with pytest.raises(MitocountError, match=r"^a\.jpg: it cannot be read\. Restore it\.$"):
        list(load(unreadable, (0, 0), 1, 1))
