"""The bundled model's third stage: the first blocks of a vision transformer, for the likelier finds."""

from functools import partial
from typing import Any

import torch
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.layers import resample_abs_pos_embed
from torch import nn
from torch.nn import functional

from mitocount.models.backbones import create_backbone
from mitocount.models.patch_judge import verdict_maps

_BLOCKS, _GRID, _STEP_PX = 6, 7, 5
EXPERT_PX = (_GRID + 1) * _STEP_PX


class _Norm(nn.LayerNorm):
    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        if not torch.compiler.is_exporting():
            return super().forward(tokens)
        # Spelt out, since ONNX Runtime's own operator would take a third of the expert's time.
        tokens = tokens - tokens.mean(-1, keepdim=True)
        return (
            tokens * ((tokens * tokens).mean(-1, keepdim=True) + self.eps).rsqrt() * self.weight + self.bias
        )


class Expert(nn.Module):
    """Each token sees 5 px, as if they were enlarged to the size that the transformer was trained on."""

    side_px = EXPERT_PX

    def __init__(self, backbone: str, *, pretrained: bool = False) -> None:
        super().__init__()
        whole: Any = create_backbone(backbone, pretrained, norm_layer=partial(_Norm, eps=1e-6))
        width, stem = whole.embed_dim, whole.patch_embed.proj
        self.stem = nn.Conv2d(3, width, 2 * _STEP_PX, _STEP_PX)
        enlarge = _enlarging(stem.kernel_size[0])
        self.stem.weight, self.stem.bias = nn.Parameter(enlarge.T @ stem.weight.data @ enlarge), stem.bias
        places = resample_abs_pos_embed(whole.pos_embed.data, [_GRID, _GRID])
        self.first, self.places = (
            nn.Parameter(whole.cls_token.data + places[:, :1]),
            nn.Parameter(places[:, 1:]),
        )
        self.blocks, self.norm = whole.blocks[:_BLOCKS], _Norm(width)
        for block in self.blocks:
            block.attn.fused_attn = False  # slower than plain products for so few tokens
        self.head = nn.Conv2d(2 * width, 2, 1)
        nn.init.zeros_(self.head.weight)
        nearness = torch.exp(-((torch.arange(_GRID) - _GRID // 2) ** 2) / 4)
        self.centre = nn.Buffer((torch.outer(nearness, nearness) / nearness.sum() ** 2).reshape(-1, 1))
        self.mean = nn.Buffer(255 * torch.tensor(IMAGENET_DEFAULT_MEAN))
        self.spread = nn.Buffer(255 * torch.tensor(IMAGENET_DEFAULT_STD))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        tokens = self.stem(((pixels.float() - self.mean) / self.spread).permute(0, 3, 1, 2))
        tokens = tokens.flatten(2).transpose(1, 2) + self.places
        tokens = self.norm(self.blocks(torch.cat([self.first.expand(tokens.shape[0], -1, -1), tokens], 1)))
        pooled = torch.cat([tokens[:, 0], (tokens[:, 1:] * self.centre).sum(1)], 1)
        return verdict_maps(self.head, pooled[..., None, None])


def _enlarging(side_px: int) -> torch.Tensor:
    """The matrix that enlarges the middle half of a token's pixels to this side, along one axis."""
    each_alone = torch.eye(2 * _STEP_PX)[:, None, None]
    wide = functional.interpolate(each_alone, (1, 2 * side_px), mode="bicubic")[:, 0, 0]
    return wide[:, side_px // 2 : side_px // 2 + side_px].T
