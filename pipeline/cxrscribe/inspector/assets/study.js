// One study on the Studies page: its images, its reports and their evidence.

const MARKS = { hit: "✓", missed: "−", invented: "+" };
const FAULTS = { contradictory: "contradicts itself", repetitive: "repeats itself", refers_to_prior: "cites an earlier study", empty: "empty" };
const markChip = (mark, text) => chip(mark, `${MARKS[mark]} ${text}`);

function markedSentence({ text, spans }, markOf) {
  return pieces(text, spans, (piece, covering) =>
    el(`mark.${markOf(covering[0].finding)}`, { title: covering.map((span) => span.finding).join(", ") }, piece),
  );
}

/**
 * `levels` covers the frontal grid and then the lateral one, with 255 for the strongest patch of both.
 * Only what exceeds an even spread is painted, so that a map which says nothing shows nothing.
 */
function paintAttention(canvas, levels, lateral) {
  const sum = (values) => values.reduce((total, value) => total + value, 0);
  const halves = [levels.subarray(0, levels.length / 2), levels.subarray(levels.length / 2)];
  const own = halves[Number(lateral)];
  const even = sum(levels) / (own.length * halves.filter(sum).length) || 1;
  const colours = [...own].flatMap((level) => {
    const strength = Math.max(level - even, 0) / Math.max(255 - even, even);
    return [255, 130 - 90 * strength, 0, 175 * strength ** 0.7];
  });
  canvas.width = canvas.height = Math.sqrt(own.length);
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(colours), canvas.width), 0, 0);
  return `: ${percent(sum(own) / (sum(levels) || 1))} of attention, peak ${fixed(Math.max(...own) / even, 1)}× mean`;
}

function film({ image_id, view, warning }, picture) {
  const canvas = el("canvas", { hidden: true });
  const share = el("span");
  const caption = el("figcaption", link("similarity", image_id, view), share, warning && chip("missed", warning));
  return {
    node: el("figure.film", el("div", el("img", { src: picture, alt: image_id, title: image_id }), canvas), caption),
    overlay(attention) {
      canvas.hidden = !attention;
      fill(share, attention && paintAttention(canvas, bytes(attention), view === "lateral"));
    },
  };
}

function evidence(system, sentence) {
  const facts = [
    sentence.probability != null && `Probability ${fixed(sentence.probability, 2)}.`,
    sentence.hedged && "Hedged: worth reporting, but not likely.",
    sentence.convention && "A convention: it denies what the model does not assess, whatever the image shows.",
    sentence.query != null && `Query ${sentence.query}, ${sentence.rare ? "rare" : "common"} gallery.`,
    !sentence.attention && "It has no attention map.",
  ];
  const concept = ({ name, assertion, probability }) =>
    el(
      "li",
      el("span", `${name}: ${assertion}`),
      probability == null ? el("i", "not assessed") : [el("span.gauge", el("span", { style: `width: ${percent(probability)}` })), el("b", fixed(probability, 2))],
    );
  return [
    el("h3", `Evidence from ${system}`),
    el("p", el("q", sentence.text)),
    el("ul.reasons", sentence.concepts.map(concept)),
    note(facts.filter(Boolean).join(" "), sentence.sources.length > 0 && [" In training:", sentence.sources.map((id) => [" ", link("terms", id)])]),
  ];
}

function gapsNote(concepts) {
  const names = [...concepts.map((concept) => concept.replaceAll("_", " ")), "anything else that its model card does not list"];
  return note(`Not assessed: ${names.join(", ")}. Sentences in italics are conventions.`);
}

function referencePanel(study) {
  const source =
    study.findings_from === "codes"
      ? ["Findings are marked against the data set's own codes: ", study.codes.join("; ") || "none", "."]
      : "This study has no MeSH codes, so findings are marked against those extracted from its reference.";
  return el(
    "div.reference",
    el("h3", "Reference"),
    el("p", markedSentence(study.reference, () => "wanted")),
    el("p", study.findings.length ? study.findings.map((name) => chip("wanted", name)) : chip("plain", "no scored finding")),
    note(source),
  );
}

function tokenWeights(study, weights) {
  const kinds = { view_term: "a term of this view", term: "a term of another view", other: "any other word" };
  const view = ([name, runs]) =>
    el("div", el("h3", name), el("p.tokens", runs.map(([text, kind, weight]) => el(`span.${kind}`, { title: `weight ${weight}` }, text))));
  return card(
    "KCLVA's token weights, by view",
    "How its view attention weighs this reference for each radiograph. It does so in training only: generation sees no report.",
    el("p.tokens", Object.entries(kinds).map(([kind, text]) => el(`span.chip.${kind}`, `${text}: ${fixed(weights[kind], 2)}`))),
    columns(Object.entries(study.token_weights).map(view)),
  );
}

/** `favourite` is the system whose evidence is shown first, if it has any. `gaps` says what each does not assess. */
function studyDetail(study, weights, favourite, gaps) {
  const films = study.images.map((image, at) => film(image, study.pictures[at]));
  const panel = el("div.evidence");
  const choices = [];
  let chosen = null;

  function choose(next) {
    chosen = next;
    for (const { node } of choices) node.ariaPressed = node === next?.node;
    for (const one of films) one.overlay(next?.sentence.attention);
    fill(panel, next ? evidence(next.system, next.sentence) : choices.length > 0 && note("Pick a sentence to see its evidence."));
  }

  function sentenceNode(report, sentence) {
    const marked = markedSentence(sentence, (finding) => (report.hit.includes(finding) ? "hit" : "invented"));
    const text = sentence.convention ? el("i", { title: "A convention, not read from the image" }, marked) : marked;
    if (sentence.probability == null && !sentence.sources.length) return [text, " "];
    const toggle = () => choose(chosen === own ? null : own);
    const onkeydown = (event) => event.key === "Enter" && toggle();
    const own = { system: report.system, sentence, node: el("span.sentence", { role: "button", tabIndex: 0, onclick: toggle, onkeydown }, text) };
    choices.push(own);
    return [own.node, " "];
  }

  const reports = study.reports.map((report) =>
    el(
      "article.report",
      el("h3", report.system, el("small", `BLEU-4 ${fixed(report.scores.bleu4)}`)),
      el("p", report.sentences.map((sentence) => sentenceNode(report, sentence))),
      el(
        "div",
        Object.keys(MARKS).map((mark) => report[mark].map((finding) => markChip(mark, finding))),
        report.faults.map((fault) => chip("plain", FAULTS[fault])),
        gaps[report.system] && gapsNote(gaps[report.system]),
      ),
    ),
  );
  const interest = ({ system, sentence }) => 2 * (system === favourite) + Math.min(sentence.spans.length, 1);
  choose(choices.filter((one) => one.sentence.attention).sort((a, b) => interest(b) - interest(a))[0]);

  const legend = el("span.legend", { title: "Side, size and severity are not compared." }, Object.keys(MARKS).map((mark) => markChip(mark, mark)));
  return [
    el(
      "div.card",
      el("h2", study.sample_id, chip("plain", study.split), link("terms", study.study_id, "Terms of the reference"), legend),
      el("div.case", el("div.films", films.map((one) => one.node)), el("div", referencePanel(study), panel)),
      el("div.reports", reports),
    ),
    weights && tokenWeights(study, weights),
  ];
}
