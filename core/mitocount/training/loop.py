"""The one training loop. A recipe says what to train; this says how, and survives a kill."""

import io
import math
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from mitocount.base.errors import MitocountError
from mitocount.base.files import write_files
from mitocount.base.progress import Progress
from mitocount.training.team import by_leader, rank, team_size

FINE_TUNING_PACE = 0.15  # of a recipe's learning rate, so that what the model knew is not lost


class Recipe(Protocol):
    network: nn.Module
    optimizer: torch.optim.Optimizer
    schedule: torch.optim.lr_scheduler.LRScheduler
    identity: str  # differs between any two runs that must not continue each other
    seed: int
    epochs: int
    steps: int  # in one epoch
    # With one, the epoch where it is lowest is kept. Without, a running average of the weights is.
    validation_loss: Callable[[], float] | None

    def batches(self, epoch: int, average: nn.Module) -> Iterator[Any]:
        """One epoch's batches, which depend on nothing but the arguments and the recipe's seed."""

    def loss(self, batch: Any) -> torch.Tensor: ...


class _Loss(nn.Module):
    """Gradients are shared between processes only for what a module's `forward` computes."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.network, self.loss = recipe.network, recipe.loss

    def forward(self, batch: Any) -> torch.Tensor:
        return self.loss(batch)


def annealed(
    network: nn.Module, rate: float, steps: int
) -> tuple[torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler]:
    """AdamW, whose rate rises briefly and then falls along a cosine."""
    optimizer = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    return optimizer, torch.optim.lr_scheduler.LambdaLR(
        optimizer,
        lambda step: min((step + 1) / (0.03 * steps), 0.51 + 0.49 * math.cos(math.pi * step / steps)),
    )


def fit(recipe: Recipe, device: torch.device, checkpoint: Path, progress: Progress) -> nn.Module:
    """Train, going on from the checkpoint if there is one, and return the network that is kept."""
    decay = max(0.0, 1 - 20 / (recipe.epochs * recipe.steps))
    kept = AveragedModel(recipe.network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    scaler = torch.amp.GradScaler(device.type, enabled=device.type == "cuda")
    is_mixed = scaler.is_enabled() or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    parts: dict[str, Any] = {
        "network": recipe.network,
        "average": kept,
        "optimizer": recipe.optimizer,
        "schedule": recipe.schedule,
        "scaler": scaler,
    }
    epochs_done, lowest = _resume(checkpoint, recipe.identity, parts)
    loss_of: nn.Module = _Loss(recipe)
    if team_size() > 1:
        loss_of = DistributedDataParallel(loss_of, find_unused_parameters=True)
    for epoch in range(epochs_done, recipe.epochs):
        torch.manual_seed(np.random.default_rng([recipe.seed, epoch, rank()]).integers(2**62))
        recipe.network.train()
        for step, batch in enumerate(recipe.batches(epoch, kept.module.eval()), 1):
            with torch.autocast(device.type, enabled=is_mixed):
                loss = loss_of(batch)
            recipe.optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(recipe.optimizer)
            scaler.update()
            recipe.schedule.step()
            if not recipe.validation_loss:
                kept.update_parameters(recipe.network)
            progress("Training", epoch * recipe.steps + step, recipe.epochs * recipe.steps)
        if not all(each.isfinite().all() for each in recipe.network.parameters()):
            raise MitocountError(
                f"epoch {epoch + 1}", "training diverged", "Start from pretrained weights, or change --seed"
            )
        if recipe.validation_loss and (now := by_leader(recipe.validation_loss)) < lowest:
            lowest = now
            kept.module.load_state_dict(recipe.network.state_dict())
        if rank() == 0:
            state = {name: part.state_dict() for name, part in parts.items()}
            saved = io.BytesIO()
            torch.save(
                {**state, "identity": recipe.identity, "epochs_done": epoch + 1, "lowest": lowest}, saved
            )
            write_files({checkpoint: saved.getvalue()})
    return kept.module.eval()


def _resume(checkpoint: Path, identity: str, parts: dict[str, Any]) -> tuple[int, float]:
    """The epochs done, and the lowest validation loss in them."""
    if (saved := by_leader(lambda: checkpoint.read_bytes() if checkpoint.exists() else None)) is None:
        return 0, math.inf
    try:
        state = torch.load(io.BytesIO(saved), map_location="cpu", weights_only=True)
    except (RuntimeError, ValueError, EOFError, pickle.UnpicklingError) as error:
        raise MitocountError(checkpoint, "it is damaged", "Delete it to start again") from error
    if state["identity"] != identity:
        raise MitocountError(
            checkpoint, "it is from a run with other data or options", "Repeat those, or choose another --out"
        )
    for name, part in parts.items():
        if state[name]:  # a CPU's scaler has none
            part.load_state_dict(state[name])
    return int(state["epochs_done"]), state["lowest"]
