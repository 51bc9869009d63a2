# Teaser §IV-C. The number of epochs is not published.
generators: [blind, teaser]
data: {section: findings, split: auto, unit: study}
images: {size: 384}
features: {encoder: google/vit-base-patch32-384, size: 384, layers: [-1], grid: 0}
teaser:
  train:
    fine_tune: true
    augment: true
    epochs: 100
    batch_size: 32
    learning_rate: 1.0e-5
    grid: 0
    width: 768
    heads: 12
    dropout: 0.1
    visual_queries: 64
    abstractor_layers: 12
    topic_layers: 12
    common_queries: 25
    rare_queries: 8
    validation: {at_least: 5, frequency_bonus: 0.0}
  generate: {at_least: 5, common_threshold: 0.45, rare_threshold: 0.45, frequency_bonus: 0.0}
