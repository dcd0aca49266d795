"""ONNX graphs, which let a CPU run a network without torch."""

import tempfile
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from onnxruntime import quantization
from torch import nn

from mitocount.models.backbones import hushed


def weightless_graph(network: nn.Module) -> bytes:
    """Its weights are filled in from the safetensors file, so that they are stored once."""
    model, weights = _exported(network, fuse=False), network.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            tensor.ClearField("raw_data")
            tensor.data_location = onnx.TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value="weights")
    return _without_notes(model)


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, batches: Sequence[np.ndarray]) -> None:
        self._left = iter(batches)

    def get_next(self) -> dict[str, np.ndarray] | None:
        return next(({"pixels": batch} for batch in self._left), None)


def eight_bit_graph(network: nn.Module, examples: Sequence[np.ndarray]) -> bytes:
    """Over twice as fast, with logits that stray by 0.2 to 0.3."""
    with tempfile.TemporaryDirectory() as folder:
        with hushed():
            quantization.quantize_static(
                _exported(network, fuse=True),
                path := Path(folder, "graph.onnx"),
                _Examples(examples),
                quant_format=quantization.QuantFormat.QOperator,
                op_types_to_quantize=["Conv", "Add", "Clip", "Relu"],
                activation_type=quantization.QuantType.QUInt8,
                per_channel=True,
                reduce_range=True,  # or sums overflow on processors without VNNI
            )
        return _without_notes(onnx.load(path))


def _exported(network: nn.Module, *, fuse: bool) -> onnx.ModelProto:
    with warnings.catch_warnings(action="ignore"), hushed():
        program = torch.onnx.export(
            network,
            (torch.zeros(2, 64, 96, 3, dtype=torch.uint8),),
            input_names=["pixels"],
            dynamic_shapes=[dict.fromkeys(range(3), torch.export.Dim.AUTO)],
            optimize=fuse,
            verbose=False,
        )
    assert program is not None
    # The exporter's own scaffolding would keep the runtime from fusing layers.
    onnxscript.optimizer.fold_constants(program.model)
    onnxscript.optimizer.remove_unused_nodes(program.model)
    return program.model_proto


def _without_notes(model: onnx.ModelProto) -> bytes:
    """The exporter's notes quote paths of the machine that trained it."""
    graph = model.graph
    used = {name for node in graph.node for name in node.input}
    kept = [tensor for tensor in graph.initializer if tensor.name in used]
    for field in ("initializer", "value_info"):
        graph.ClearField(field)
    graph.initializer.extend(kept)
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
    return model.SerializeToString()
