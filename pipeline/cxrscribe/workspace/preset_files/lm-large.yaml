# For a GPU with bf16: a language model of three billion parameters with LoRA. Not from a paper.
generators: [blind, lm]
lm:
  train:
    model: HuggingFaceTB/SmolLM3-3B-Base
    dtype: bfloat16
    precision: bf16-mixed
    gradient_checkpointing: true
    epochs: 5
    batch_size: 16
    learning_rate: 2.0e-4
    grid: 4
    max_tokens: 192
    save_every: 200
    attested: 0
  generate: {no_repeat: 0}
