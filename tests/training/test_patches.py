from dataclasses import replace

import numpy as np

from mitocount.datasets.dataset import read_dataset
from mitocount.training.patch_images import MITOSES, Spots
from training_support import dataset, draw  # noqa: F401


def test_a_batch_keeps_each_mitosis_with_its_subtype(dataset):  # noqa: F811
    dark, *others = read_dataset(dataset).training
    nowhere = replace(others[0], mitoses_um=np.array([[24.0, 24.0]]), atypical=(0.0,))
    spots = Spots([replace(dark, atypical=(1.0,) * 3), nowhere], 0.5, 32)
    spots.alarms = spots.mitoses[-1:]
    patches, atypical, _ = spots.batch(np.ones(1), np.random.default_rng(0))
    middles, rims = (patches[:MITOSES, part, part, 1].mean((1, 2)) for part in (np.s_[14:18], np.s_[::31]))
    assert np.mean((middles < 0.7 * rims) == atypical) > 0.85
