# The controlled corpus of phantoms, at a size that trains in minutes.
data: {root: long-tail, demo_studies: 2000}
images: {size: 112}
features: {size: 112}
teachers: {image_size: 112}
# No encoder that has learnt the findings does the work of the ideas that are tested.
adapt: {blocks: 0}
teaser: {train: {epochs: 8, adapted_layer: false}}
kclva: {train: {epochs: 6, adapted_layer: false}}
