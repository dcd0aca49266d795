"""The networks that a model folder may name. A folder holds no code, only a key of this table.

Each maps RGB bytes (N, H, W, 3) to maps. A detector's are (N, 3, H/8, W/8): a logit and an x and y
offset for each cell. Of a judge's maps only the centre cell is used.
"""

from collections.abc import Callable

import torch
from torch import nn

from mitocount.base.errors import MitocountError
from mitocount.models.faster_rcnn import FasterRcnn
from mitocount.models.fcos import Fcos
from mitocount.models.features import FeatureJudge
from mitocount.models.folder import Model, StageName
from mitocount.models.kongnet import KongNet
from mitocount.models.network import PointNetwork
from mitocount.models.patch_judge import PatchJudge
from mitocount.models.retinanet import RetinaNet

ARCHITECTURES: dict[str, Callable[[str], nn.Module]] = {
    "point": PointNetwork,
    "patch": PatchJudge,
    "faster-rcnn": FasterRcnn,
    "retinanet": RetinaNet,
    "fcos": Fcos,
    "kongnet": KongNet,
    "features": FeatureJudge,
}


def load_network(model: Model, name: StageName) -> nn.Module:
    stage = getattr(model.config, name)
    if stage.architecture not in ARCHITECTURES:
        raise MitocountError(
            model.folder, f"its architecture {stage.architecture!r} is unknown", "Upgrade mitocount"
        )
    network = ARCHITECTURES[stage.architecture](stage.backbone)
    try:
        network.load_state_dict({key: torch.tensor(each) for key, each in model.weights(name).items()})
    except RuntimeError as error:
        raise MitocountError(
            model.folder, f"its weights do not fit {stage.backbone}", "Train it again"
        ) from error
    return network.eval()
