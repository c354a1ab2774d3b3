"""What transformers' image processors make of a file, by each of some folders' configs."""

import numpy as np
import transformers
from transformers.image_utils import load_image

from tests.reference import answer


def main(folders, files):
    for folder in folders:
        processor = transformers.AutoImageProcessor.from_pretrained(folder)
        pixels = [
            processor(load_image(file), return_tensors="np").pixel_values[0] for file in files
        ]
        np.save(f"{folder}/expected.npy", pixels)


answer(main)
