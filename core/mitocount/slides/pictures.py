"""Small pictures of a slide, for people to look at."""

import numpy as np
import simplejpeg

THUMBNAIL_UM = 40


def jpeg(pixels: np.ndarray) -> bytes:
    return simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 88)
