"""Running a model's networks: in ONNX Runtime on a CPU, and in torch on a GPU."""

from functools import partial
from typing import Any

import numpy as np

from mitocount.models.devices import Device
from mitocount.models.extras import require
from mitocount.models.folder import Model, StageName
from mitocount.models.gpu import gpu_thread
from mitocount.models.peaks import STRIDE_PX, Network

GPU_BATCHES = {"detector": 8, "judge": 512}
_CACHED_SIDE_PX, _OVERLAP_CELLS = 400, 2


def network_for(model: Model, stage: StageName, device: Device) -> Network:
    if device == "cuda":
        return partial(gpu_thread().run, torch_network(model, stage, device), GPU_BATCHES[stage])
    has_graph = getattr(model.config, stage).graph_sha256 is not None
    return onnx_network(model, stage) if has_graph else torch_network(model, stage, device)


def torch_network(model: Model, stage: StageName, device: Device) -> Network:
    require("gpu", f"the model {model.config.name}")
    from mitocount.models.architectures import load_network
    from mitocount.models.network import run_network

    return partial(run_network, load_network(model, stage).to(device))


def onnx_network(model: Model, stage: StageName) -> Network:
    # An 8-bit graph needs no other weights, but a damaged folder should not wait for a GPU to show.
    graph, weights = model.graph(stage), model.weights(stage)
    is_eight_bit = getattr(model.config, stage).eight_bit
    return graph_network(graph if is_eight_bit else _with_weights(graph, weights), is_eight_bit)


def graph_session(graph: bytes) -> Any:
    """Runs on the calling thread. A tile for each core beats all cores on one tile."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.enable_mem_pattern = False  # a plan for each batch size would pile up
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


def graph_network(graph: bytes, is_eight_bit: bool) -> Network:
    session = graph_session(graph)
    name = session.get_inputs()[0].name

    def run(pixels: np.ndarray) -> np.ndarray:
        return session.run(None, {name: np.ascontiguousarray(pixels)})[0]

    return partial(_in_halves, run) if is_eight_bit else run


def _in_halves(network: Network, pixels: np.ndarray) -> np.ndarray:
    """A quarter of a tile stays in the processor's cache, which more than pays for the overlap."""
    for axis in (1, 2):
        if (side := pixels.shape[axis]) > _CACHED_SIDE_PX:
            cells, before = side // 2 // STRIDE_PX, (slice(None),) * axis
            first = _in_halves(network, pixels[*before, : (cells + _OVERLAP_CELLS) * STRIDE_PX])
            second = _in_halves(network, pixels[*before, (cells - _OVERLAP_CELLS) * STRIDE_PX :])
            return np.concatenate([first[:, *before, :cells], second[:, *before, _OVERLAP_CELLS:]], axis + 1)
    return network(pixels)


def _with_weights(stored: bytes, weights: dict[str, np.ndarray]) -> bytes:
    import onnx

    graph = onnx.load_from_string(stored)
    for tensor in graph.graph.initializer:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            tensor.CopyFrom(onnx.numpy_helper.from_array(weights[tensor.name], tensor.name))
    return graph.SerializeToString()
