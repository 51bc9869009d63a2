# For a GPU: every generator on an encoder that was trained on chest radiographs, at its own resolution.
images: {size: 518}
features: {encoder: microsoft/rad-dino, size: 518, layers: [-1]}
adapt: {blocks: -1, augment: true, block_rate: 0.02, views: all, token_dropout: 0.0}
