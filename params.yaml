# The pipeline's only configuration. Edit it and run `dvc repro`, or try a value with
# `dvc exp run -S key=value`. `cxrscribe preset default` restores the defaults.

# The generators that are trained and compared.
generators: ["blind", "nearest", "teaser", "kclva", "scribe"]

data:
  # `demo` or `long-tail` (drawn phantoms), a folder of IU X-ray or MIMIC-CXR, or a manifest or its
  # folder.
  root: "demo"
  # The part of the report to learn and score: findings, impression or both.
  section: "findings"
  # One sample is a `study` with all its views, or a single `image`.
  unit: "study"
  # Give each study's indication to the generators that ask for it, as Scribe does.
  context: false
  # `auto` (the data set's own split, else random), `random` (7:1:2 by patient), or the path of a
  # `study_id,split` table.
  split: "auto"
  # Seeds the random split and the drawn corpora.
  seed: 0
  # How many studies a drawn corpus holds.
  demo_studies: 300
  # Tables of images with labels and no report, which train `adapt` and Scribe.
  labelled: []
  # Go on, with a warning, when a patient or an identical image lies in two splits.
  allow_leaks: false

# Where the work runs. Changing these re-runs nothing.
compute:
  # `auto` takes a GPU where there is one.
  accelerator: "auto"
  # GPUs, or CPU processes, on each node. They share every stage that runs a network.
  devices: 1
  nodes: 1
  # Starts the processes, such as `srun --nodes={nodes} --ntasks-per-node={devices}`. null starts
  # them on this machine.
  launcher: null
  # Processes that load training batches. Worth raising on a GPU.
  workers: 0
  # Folder from which interrupted training resumes. Keep it out of git.
  checkpoints: ".checkpoints"
  # A Lightning logger that also gets each epoch's losses and scores: tensorboard, mlflow, wandb,
  # csv or a `module:Class`.
  logger: null
  # Arguments for that class, such as `project` or `tracking_uri`.
  logger_options: null

images:
  # Side in pixels at which every picture is stored, whole and square. Encoders resize from this.
  size: 256

# The image encoder that all generators share.
features:
  # A vision model of transformers, timm or open_clip (a Hugging Face name or a folder), or a
  # `module:Class`.
  encoder: "facebook/dinov2-small"
  revision: "main"
  # Side of the encoder's input, in pixels. null is the encoder's own.
  size: null
  # Blocks whose outputs are kept: 1 is the first, -1 the last. Later blocks are never run. null is
  # a third, half and two thirds of a transformer's depth ([4, 6, 8] of 12), or a CNN's last stage.
  layers: null
  # Patch tokens are averaged down to grid × grid. 0 keeps them all.
  grid: 8
  # `auto` is bf16 where the hardware has it.
  precision: "auto"

# Trains a copy of the image encoder's top blocks, whose output `features` caches as one more layer.
adapt:
  seed: 0
  epochs: 4
  # Over all devices together.
  batch_size: 16
  # Batches per optimiser step.
  accumulate: 1
  learning_rate: 0.001
  weight_decay: 0.05
  # Share of the steps over which the learning rate rises.
  warmup: 0.05
  decay: "linear"
  precision: "auto"
  # How many, up to the last of `features.layers`. 0 switches the stage off, and -1 takes them all.
  blocks: 2
  # The blocks' learning rate, as a share of `learning_rate`.
  block_rate: 0.02
  # The extracted findings and `data.labelled`, or one of KCLVA's losses against the reports.
  loss: "findings"
  # The images that are trained on. Unless `augment` is set, the trained blocks read no others.
  views: "frontal"
  # Train on pixels, moved and shaded at random but never flipped, and not on cached lower blocks.
  augment: false
  # Share of a transformer's tokens that each step leaves out, which saves as much time.
  token_dropout: 0.5
  # A finding is learned if at least this many training studies have it.
  min_studies: 10
  # Reads the reports for `wcl` and `infonce`: a Hugging Face name or a local folder.
  text_encoder: "sentence-transformers/all-MiniLM-L6-v2"
  contrastive:
    # Temp_base of Eq. 23.
    temperature: 0.07
    # θ of Eq. 20–22: pairs more similar than this are positives.
    threshold: 0.3
    # γ₁ of Eq. 15 and 22.
    reliability: 0.7
    # λ_diag of Eq. 16.
    diagonal: 1.0
    # m_base of Eq. 22.
    margin: 0.2
    # α₁ of Eq. 18–19.
    positive_weight: 1.0
    # β₁ of Eq. 18–19.
    negative_weight: 1.0
    # Positives compete with negatives in a softmax. Eq. 20–21 as printed put all vectors on one
    # line.
    softmax: true

# Embeddings of the distinct training sentences.
embed:
  # A sentence-transformers model: a Hugging Face name or a local folder.
  encoder: "sentence-transformers/all-mpnet-base-v2"

# Teaser §III-B: a sentence is rare when it is both infrequent and far from every K-Means centre.
partition:
  # kmeans, or a plug-in as module:Class.
  method: "kmeans"
  clusters: 25
  # A rare sentence occurs fewer times than this.
  rare_below: 6
  # A rare sentence lies further than this from every centre, all at unit length.
  rare_distance: 0.9
  seed: 0
  # A plug-in's own parameters.
  options: {}

# Clinical terms in the reports (KCLVA §3.1).
terms:
  # What scispaCy links to, besides the built-in terminology. open: the open Metathesaurus, which
  # needs no licence. umls: your licensed copy. scispacy: its knowledge base. terminology: nothing
  # more.
  linker: "open"
  # A table of your own concepts and synonyms, added to the built-in terminology.
  extension: null
  # For linker umls: a META folder (MRCONSO, MRSTY, MRREL) or an existing QuickUMLS index.
  umls: null
  # The language to keep from a META folder.
  language: "ENG"
  # The source vocabularies to keep from a META folder, such as MSH or NCI. Empty keeps all.
  vocabularies: []
  # For linker scispacy: a JSON Lines knowledge base. null downloads scispaCy's public UMLS one.
  knowledge_base: null
  # The UMLS semantic types that the linkers open, umls and scispacy may return.
  semantic_types: ["T019", "T020", "T033", "T037", "T046", "T047", "T061", "T184", "T190", "T191", "T074", "T017", "T022", "T023", "T024", "T029", "T030"]
  # A spaCy model (name or folder) whose parse and entities grow terms into phrases. null uses
  # rules.
  spacy_model: null

# Similarity of terms and of radiographs (KCLVA Eq. 1).
similarity:
  # graph, or a plug-in as module:Class.
  measure: "graph"
  # Weight of a normal statement or a denial, where a finding or device that is there weighs 1.
  normal_weight: 0.03
  # Weight of a mention of anatomy or of a symptom.
  anatomy_weight: 0.006
  # The whole radiograph × radiograph matrix is written too, for up to this many images.
  dense_limit: 10000
  # A plug-in's own parameters.
  options: {}

# KCLVA's student text encoder.
text_features:
  # A Hugging Face name or a local folder.
  encoder: "distilbert/distilbert-base-uncased"
  # Longer reports are cut here for the contrastive and distillation losses.
  max_tokens: 128

# KCLVA's frozen teachers. The defaults stand in for rad-dino and Bio_ClinicalBERT.
teachers:
  # A Hugging Face name or a local folder. null takes the deepest cached layer of `features`.
  image: "microsoft/resnet-50"
  image_size: 128
  # A Hugging Face name or a local folder.
  text: "sentence-transformers/all-MiniLM-L6-v2"
  max_tokens: 128

# One fixed report that ignores the image: the bar for everything else.
blind:
  train:
    seed: 0
    # The search draws on this many of the most frequent training sentences.
    sentences: 200
    # Searches on training reports, of which validation picks the best.
    restarts: 12
  generate: {}

# The report of the training study that looks most alike. It has no settings.
nearest:
  train: {}
  generate: {}

# Teaser: topicwise separable sentence retrieval.
teaser:
  train:
    seed: 0
    epochs: 10
    # Over all devices together.
    batch_size: 16
    # Batches per optimiser step.
    accumulate: 1
    learning_rate: 0.001
    weight_decay: 0.01
    # Share of the steps over which the learning rate rises.
    warmup: 0.02
    decay: "linear"
    # `auto` is bf16-mixed where the hardware has it, else 32-true. There is also 16-mixed.
    precision: "32-true"
    # Train the pretrained encoders too, instead of reading their cached outputs.
    fine_tune: false
    # Image tokens are averaged down to grid × grid. 0 keeps all that `features` gives.
    grid: 4
    width: 128
    heads: 4
    dropout: 0.1
    # Also read the encoder layer that the `adapt` stage trained.
    adapted_layer: true
    # false feeds the dense image tokens to the topic encoder (ABS in Table III).
    abstractor: true
    # K of Eq. 2 and Table IV: 64 in the paper. 0 means no visual input at all.
    visual_queries: 16
    # L_a, the Abstractor's depth: 12 in the paper.
    abstractor_layers: 1
    # false uses one set of queries and one gallery (TSE in Table III).
    separable: true
    # M of Eq. 3.
    common_queries: 25
    # J of Eq. 3 and Table V. 0 drops the rare sentences from training and retrieval.
    rare_queries: 8
    # L of Eq. 3: 12 in the paper.
    topic_layers: 2
    # α of Eq. 12. 0 switches the Topic Contrastive Loss off (TCL in Table III).
    contrastive_weight: 0.1
    # τ of Eq. 10, which the paper does not give.
    temperature: 0.1
    # Eq. 10's negatives are the other sentences of the whole `batch`, or of the same `report`.
    negatives: "batch"
    # This times the selection probability is subtracted from the matching cost of Eq. 6.
    match_probability: 0.5
    # A query above this cosine to a matched one gets the selection label 1 too.
    also_selected: 0.9
    # Under `fine_tune`, change each training image by RandAugment. Cached tokens cannot be
    # augmented.
    augment: false
    # λ of Eq. 7. At 10, the reports depend less on the image.
    selection_weight: 1.0
    # Weight of a contrastive loss that sets each topic matched to a finding against its gallery.
    gallery_weight: 0.1
    # Neither learn nor write a rare sentence that asserts no finding, such as "This appears
    # unchanged".
    rare_findings_only: true
    # Never write a sentence that cites an earlier study, gives a measurement or is ungrammatical.
    portable: true
    # Never write a sentence from which a privacy placeholder was cut.
    whole_sentences: true
    # Weight of findings F1 above its chance level, beside BLEU-4 + ROUGE-L, in choosing the epoch
    # and the thresholds.
    clinical_weight: 0.5
    # A finding's threshold is raised until it is written at most this many times as often, on
    # validation, as the training reports have it.
    report_ratio: 2.0
    # How validation reports are written to choose the epoch and τc. It repeats keys of `generate`,
    # which training never reads, so that a change there trains nothing.
    validation:
      # Order sentences as in the training reports (SORT in Table III), not by probability.
      sort: true
      # This many queries with the highest selection probability are kept whatever the thresholds.
      at_least: 3
      # A topic within this cosine distance of a likelier one that is kept is dropped.
      duplicate_distance: 0.2
      # This times the log of a sentence's frequency is added to its cosine, to favour usual
      # wordings.
      frequency_bonus: 0.02
      # A gallery of more sentences than this is searched through an approximate index, which is
      # faster and changes some sentences. null always searches exactly.
      exact_up_to: null
  generate:
    # Order sentences as in the training reports (SORT in Table III), not by probability.
    sort: true
    # This many queries with the highest selection probability are kept whatever the thresholds.
    at_least: 3
    # A topic within this cosine distance of a likelier one that is kept is dropped.
    duplicate_distance: 0.2
    # This times the log of a sentence's frequency is added to its cosine, to favour usual wordings.
    frequency_bonus: 0.02
    # A gallery of more sentences than this is searched through an approximate index, which is
    # faster and changes some sentences. null always searches exactly.
    exact_up_to: null
    # τc of Eq. 8: 0.45 in the paper on IU X-ray. null takes the value with the best validation
    # score.
    common_threshold: null
    # τr of Eq. 8: τc in the paper. null makes rare sentences as frequent on validation as in
    # training.
    rare_threshold: null
    # τc for a common sentence that asserts a finding. null is `common_threshold` if that is given,
    # and else the value chosen on validation, which differs from τc only under
    # `train.clinical_weight`.
    finding_threshold: null

# KCLVA: knowledge-enhanced contrastive learning and view-specific attention.
kclva:
  train:
    seed: 0
    epochs: 8
    # Over all devices together.
    batch_size: 16
    # Batches per optimiser step.
    accumulate: 1
    learning_rate: 0.002
    weight_decay: 0.1
    # Share of the steps over which the learning rate rises.
    warmup: 0.02
    decay: "cosine"
    # `auto` is bf16-mixed where the hardware has it, else 32-true. There is also 16-mixed.
    precision: "32-true"
    # Train the pretrained encoders too, instead of reading their cached outputs.
    fine_tune: false
    # Image tokens are averaged down to grid × grid. 0 keeps all that `features` gives.
    grid: 4
    width: 128
    heads: 4
    dropout: 0.1
    # Also read the encoder layer that the `adapt` stage trained.
    adapted_layer: true
    # Table 2: false mean-pools the text. WCL still needs S, which then comes from the terms of all
    # views.
    view_attention: true
    # Heads of the image refinement (Eq. 9) and of the view-specific attention.
    encoder_heads: 4
    # 2 in the paper.
    fusion_layers: 1
    # 4 in the paper.
    decoder_layers: 2
    # Rarer training words are never written.
    min_word_count: 3
    # The decoder's longest report, punctuation included.
    max_words: 100
    contrastive:
      # Temp_base of Eq. 23.
      temperature: 0.07
      # θ of Eq. 20–22: pairs more similar than this are positives.
      threshold: 0.3
      # γ₁ of Eq. 15 and 22.
      reliability: 0.7
      # λ_diag of Eq. 16.
      diagonal: 1.0
      # m_base of Eq. 22.
      margin: 0.2
      # α₁ of Eq. 18–19.
      positive_weight: 1.0
      # β₁ of Eq. 18–19.
      negative_weight: 1.0
      # Positives compete with negatives in a softmax. Eq. 20–21 as printed put all vectors on one
      # line.
      softmax: true
      # Table 2: the weighted contrastive loss, or one-to-one InfoNCE.
      loss: "wcl"
    # τ of Eq. 26.
    distillation_temperature: 2.0
    # α₄ of Eq. 32.
    distillation_weight: 0.5
    # γ₄ of Eq. 32.
    caption_weight: 1.0
    # Over a report's tokens. Eq. 29 sums.
    caption_reduction: "sum"
    # Eq. 14 gives the decoder the report's own embedding, which a new image lacks. The image's
    # embedding replaces it more and more often, and always from this share of training on.
    image_only_from: 0.25
    # β₄ of Eq. 32, raised because the caption loss, a sum over tokens, is far larger.
    contrastive_weight: 5.0
    # `add` the log of each token's weight to its scores in Eq. 4. To `multiply` raises negative
    # scores.
    view_mask: "add"
    # Add the study's aligned embedding to every word that the decoder reads.
    steer: true
    # Share of training studies whose images are hidden from the decoder, which `generate.guidance`
    # needs.
    unconditioned: 0.1
    # The decoder can also attend to a learned constant. `unconditioned` implies it.
    constant_key: true
    # Learn no sentence that is ungrammatical or cites an earlier study, and prefer a grammatical
    # beam.
    portable: true
    # Every run of this many words in a sentence must occur in a training sentence.
    attested: 4
    # Every two words of a sentence must share a training sentence, and it must name more than
    # anatomy.
    coherent: true
  generate:
    beams: 3
    # A finished report's log-probability is divided by its length to this power. 1 is the usual
    # value.
    length_penalty: 3.0
    # Subtracted from the log-probability of ending the report, since beam search favours short
    # ones.
    end_penalty: 3.0
    # No sentence is written twice.
    distinct_sentences: true
    # No run of this many words is written twice.
    no_repeat: 3
    # Classifier-free guidance: favours the words that the images make likelier.
    guidance: 1.75
    # A word is written twice only if at least this share of the training reports that hold it
    # repeat it. Guidance otherwise says one finding several times.
    once: 0.15

# Scribe: calibrated concept probabilities, worded with training sentences.
scribe:
  train:
    seed: 0
    epochs: 12
    batch_size: 32
    # Batches per optimiser step.
    accumulate: 1
    learning_rate: 0.003
    weight_decay: 1.0
    # Share of the steps over which the learning rate rises.
    warmup: 0.02
    decay: "linear"
    # `auto` is bf16-mixed where the hardware has it, else 32-true. There is also 16-mixed.
    precision: "32-true"
    # A finding, side or severity is learned if at least this many training studies have it.
    min_studies: 10
    # Members of the ensemble. Each leaves out some patients, on whom it is then calibrated.
    folds: 5
    # The linear probe reads grid × grid regions of each view.
    grid: 4
    # Hidden width of the patch classifier.
    width: 64
    dropout: 0.3
    # How many of the commonest sentences without a finding may be used.
    normal_sentences: 80
  generate:
    # Trades sensitivity against overlap: only findings likelier than this are reported. null takes
    # one for each finding, chosen on validation for the F1 that the image adds.
    threshold: null
    # A finding is stated from this probability and hedged below it. A normal statement needs it
    # too.
    likely: 0.5
    # Keep stock denials of what is not assessed, such as "No pneumothorax", which benchmarks
    # expect.
    conventions: true
    # Worth of a finding's probability above the threshold, in units of BLEU-4.
    clinical_weight: 1.0
    # About how many similar training reports guide the wording.
    neighbours: 50

# A pretrained language model as the decoder. Add `lm` to `generators` to train it.
lm:
  train:
    seed: 0
    epochs: 2
    # Over all devices together.
    batch_size: 4
    # Batches per optimiser step.
    accumulate: 1
    learning_rate: 0.0015
    weight_decay: 0.01
    # Share of the steps over which the learning rate rises.
    warmup: 0.02
    decay: "linear"
    # `auto` is bf16-mixed where the hardware has it, else 32-true. There is also 16-mixed.
    precision: "32-true"
    # A causal language model of transformers: a Hugging Face name or a local folder.
    model: "distilbert/distilgpt2"
    # A branch, tag or commit. The bundle names the commit that this was at training.
    revision: "main"
    # Of the language model's own weights.
    dtype: "float32"
    # What is trained besides the projection: LoRA adapters, the whole language model, or nothing.
    tune: "lora"
    lora_rank: 16
    # The language model's learning rate under `tune: all`, as a share of `learning_rate`.
    model_rate: 0.05
    gradient_checkpointing: false
    # Optimiser steps between checkpoints. 0 saves after each epoch only.
    save_every: 50
    # Image tokens are averaged down to grid × grid. 0 keeps all that `features` gives.
    grid: 2
    # Longer reports and indications are cut here.
    max_tokens: 128
    # Weight of a loss that predicts the report's findings from the projected image tokens. 0 is
    # plain.
    finding_loss: 1.0
    # Name the findings in the prompt: the report's in training, later those that `finding_loss`
    # predicts. false is plain.
    finding_prompt: true
    # Weight of the words of a sentence that asserts a finding. 1 is plain.
    finding_weight: 2.0
    # Share of training studies whose images are hidden, which `generate.guidance` needs. 0 is
    # plain.
    unconditioned: 0.0
    # Write only sentences that occur this often in training, and none twice. 0 is plain.
    attested: 2
    # Under `attested`, a sentence without a finding must occur in this share of the training
    # reports.
    normal_share: 0.02
  generate:
    beams: 1
    # Under `train.finding_prompt`, a finding is named if it is likelier than this.
    threshold: 0.2
    # A report does not end before this many tokens, since greedy decoding ends early. 0 is plain.
    min_tokens: 44
    # No run of this many tokens is written twice. 0 is plain.
    no_repeat: 4
    # Classifier-free guidance: favours the tokens that the images make likelier. 0 is plain.
    guidance: 0.0

evaluate:
  # How text is cut into words for the overlap scores: r2gen, r2gen-legacy, coco or transq.
  protocol: "r2gen"
  # Compute METEOR 1.5, which needs Java and takes most of the scoring time.
  meteor: true
  # Add NLTK's METEOR, a different and much higher score, as `meteor_nltk`. It needs WordNet.
  nltk_meteor: false
  # More metrics: rexrank_bleu, rexrank_bertscore, bertscore, one of RadEval's, or `module:Class`.
  metrics: []
  # Per-study scores from an outside tool.
  scores:
    # Each row has a study_id, a report and that report's scores.
    tables: []
    # The columns to join in which higher is better.
    higher: []
    # Those in which lower is better.
    lower: []
  # What reads CheXpert classes from a report: `cxrscribe`, `chexbert` (from the hub), or the path
  # of a CheXbert checkpoint.
  labeller: "cxrscribe"
  # Instead of a labeller: tables from an outside tool, each row a report's text and its 14 classes.
  labels: []
  # Bootstrap resamples behind each interval and paired test.
  resamples: 1000
  # Seeds the resamples.
  seed: 0

compare:
  # Other systems' predictions, as `name: path` of any file that `cxrscribe score` reads.
  outside: {}

# Leave this empty. In its experiments, `cxrscribe sweep` enters the generators that it tries.
trials: {}
