"""The bundled model's second stage: the first half of a ResNet, on a patch around one find."""

import torch
from torch import nn

from mitocount.models.backbones import create_resnet, resnet_channels
from mitocount.models.network import centred, layer

PATCH_PX = 32
_HEAD_CHANNELS = 128


class PatchJudge(nn.Module):
    """Gives one cell for each patch. Without the ResNet's first pooling, it still sees chromosomes' arms."""

    def __init__(self, backbone: str, *, pretrained: bool = False) -> None:
        super().__init__()
        resnet = create_resnet(backbone, pretrained)
        self.backbone = nn.Sequential(
            resnet.conv1, resnet.bn1, resnet.act1, resnet.layer1, resnet.layer2, resnet.layer3[0]
        )
        self.neck = layer(resnet_channels(resnet)[2], _HEAD_CHANNELS, 1)
        self.head = nn.Conv2d(_HEAD_CHANNELS, 2, 1)
        self.register_load_state_dict_pre_hook(_with_subtype)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        """The logits of a mitosis and of its being atypical, then the features that they come from."""
        pooled = self.neck(self.backbone(centred(pixels))).mean((2, 3), keepdim=True)
        return torch.cat([self.head(pooled), pooled], 1)


def _with_subtype(_: nn.Module, weights: dict[str, torch.Tensor], prefix: str, *__: object) -> None:
    """Judges that were trained with release 0.2.0 have the first logit only."""
    for key in (f"{prefix}head.weight", f"{prefix}head.bias"):
        if len(weights.get(key, ())) == 1:
            weights[key] = torch.cat([weights[key], torch.zeros_like(weights[key])])
