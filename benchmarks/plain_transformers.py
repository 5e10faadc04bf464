"""The baseline for the default model: `transformers`' own image processor and DINOv2, image by image.

plain_transformers.py FOLDER
"""

import sys
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoModel, BitImageProcessor

# The values of the model's published preprocessor_config.json, which visor has no need to download.
processor = BitImageProcessor(
    size={"shortest_edge": 256},
    crop_size={"height": 224, "width": 224},
    image_mean=[0.485, 0.456, 0.406],
    image_std=[0.229, 0.224, 0.225],
)
model = AutoModel.from_pretrained("facebook/dinov2-small", local_files_only=True)
with torch.no_grad():
    for path in sorted(Path(sys.argv[1]).glob("*.jpg")):
        print(path, float(model(**processor(Image.open(path), return_tensors="pt")).pooler_output.mean()))
