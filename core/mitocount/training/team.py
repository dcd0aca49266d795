"""The processes that `torchrun` starts. Without it, the team is this one process."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from mitocount.base.errors import MitocountError
from mitocount.models.devices import choose_device

Value = TypeVar("Value")

_PATIENCE = timedelta(days=1)  # the others wait while the leader validates


def rank() -> int:
    return distributed.get_rank() if distributed.is_initialized() else 0


def team_size() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


@contextmanager
def joined(wanted_device: str | None) -> Iterator[torch.device]:
    """This process's device."""
    device = torch.device(choose_device(wanted_device))
    if not distributed.is_torchelastic_launched():
        yield device
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.type == "cuda" else "gloo", timeout=_PATIENCE)
    try:
        yield device
    finally:
        distributed.destroy_process_group()


def by_leader(work: Callable[[], Value]) -> Value:
    """Only the first process does the work, and so touches the output folder. All get its answer."""
    if team_size() == 1:
        return work()
    answer: list[Any] = [None]
    if rank() == 0:
        try:
            answer = [work()]
        except MitocountError as error:
            answer = [error]
    distributed.broadcast_object_list(answer)
    if isinstance(answer[0], MitocountError):
        raise answer[0]
    return answer[0]
