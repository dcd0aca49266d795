"""The one training loop. A recipe says what to train; this says how, and survives a kill."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from mitocount.errors import MitocountError
from mitocount.files import write_files
from mitocount.progress import Progress


class Recipe(Protocol):
    network: nn.Module
    optimizer: torch.optim.Optimizer
    schedule: torch.optim.lr_scheduler.LRScheduler
    identity: str  # differs between any two runs that must not continue each other
    epochs: int
    steps: int  # in one epoch

    def batches(self, epoch: int, average: nn.Module) -> Iterator[Any]:
        """One epoch's batches, which depend on nothing but the arguments and the recipe's seed."""

    def loss(self, batch: Any) -> torch.Tensor: ...


def fit(recipe: Recipe, device: torch.device, checkpoint: Path, progress: Progress) -> nn.Module:
    """Train, going on from the checkpoint if there is one, and return the averaged network."""
    decay = max(0.0, 1 - 20 / (recipe.epochs * recipe.steps))
    average = AveragedModel(recipe.network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    scaler = torch.amp.GradScaler(device.type, enabled=device.type == "cuda")
    is_mixed = scaler.is_enabled() or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    parts: dict[str, Any] = {
        "network": recipe.network,
        "average": average,
        "optimizer": recipe.optimizer,
        "schedule": recipe.schedule,
        "scaler": scaler,
    }
    for epoch in range(_resume(checkpoint, recipe.identity, parts), recipe.epochs):
        recipe.network.train()
        for step, batch in enumerate(recipe.batches(epoch, average.module.eval()), 1):
            with torch.autocast(device.type, enabled=is_mixed):
                loss = recipe.loss(batch)
            recipe.optimizer.zero_grad()
            scaler.scale(loss).backward()
            scaler.step(recipe.optimizer)
            scaler.update()
            recipe.schedule.step()
            average.update_parameters(recipe.network)
            progress("Training", epoch * recipe.steps + step, recipe.epochs * recipe.steps)
        state = {name: part.state_dict() for name, part in parts.items()}
        saved = io.BytesIO()
        torch.save({**state, "identity": recipe.identity, "epochs_done": epoch + 1}, saved)
        write_files({checkpoint: saved.getvalue()})
    return average.module.eval()


def _resume(checkpoint: Path, identity: str, parts: dict[str, Any]) -> int:
    if not checkpoint.exists():
        return 0
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    if state["identity"] != identity:
        raise MitocountError(
            checkpoint, "it is from a run with other data or options", "Repeat those, or choose another --out"
        )
    for name, part in parts.items():
        part.load_state_dict(state[name])
    return int(state["epochs_done"])
