// The Studies page: the list, and its filters for the worst cases.

pages.studies = ({ systems, studies, sampling, token_weights: weights, not_assessed: gaps }) => {
  const detail = el("div.detail");
  const written = (study) => study.reports.find((report) => report.system === system.value);
  const number = (title, value, format = count) => ({ title, value: (s) => value(written(s)), show: (s) => format(value(written(s))), numeric: true });
  const columns = [
    { title: "Study", value: (study) => study.sample_id },
    number("Hit", (report) => report.hit.length),
    number("Missed", (report) => report.missed.length),
    number("Invented", (report) => report.invented.length),
    number("BLEU-4", (report) => report.scores.bleu4, (value) => fixed(value, 2)),
  ];

  /** Whether a list of findings holds the chosen one, or any if none is chosen. */
  const holds = (findings) => (finding.value ? findings.includes(finding.value) : findings.length > 0);
  const missedByAll = (study) => study.reports[0].missed.filter((name) => study.reports.every((r) => r.missed.includes(name)));
  const cases = {
    "All studies": { sort: [0, false] },
    "Most missed": { sort: [2, true], keep: (study) => holds(written(study).missed) },
    "Most invented": { sort: [3, true], keep: (study) => holds(written(study).invented) },
    "Missed by every system": { sort: [2, true], keep: (study) => holds(missedByAll(study)) },
    "Lowest BLEU-4": { sort: [4, false] },
    "Faulty reports": { sort: [0, false], keep: (study) => written(study).faults.length > 0 && concerns(study) },
    "Most hits": { sort: [1, true], keep: (study) => holds(written(study).hit) },
  };
  const concerns = (study) => !finding.value || holds([...study.findings, ...written(study).invented]);

  function update() {
    table.sort(...cases[kind.value].sort);
    table.pickFirst();
  }
  const findings = distinct(studies.flatMap((study) => [...study.findings, ...study.reports.flatMap((r) => r.invented)])).sort();
  const withMaps = studies[0].reports.findLast((report) => report.sentences.some((s) => s.probability != null));
  const system = choice("System", distinct([withMaps?.system ?? systems[0], ...systems]), update);
  const kind = choice("Cases", Object.keys(cases), update);
  const finding = choice("Finding", [["", "Any"], ...findings], update);
  const split = choice("Split", [["", "Both"], ["test", "Test"], ["val", "Validation"]], update);
  const table = dataTable({
    name: "studies",
    rows: studies,
    size: 15,
    sortBy: 0,
    columns,
    controls: [el("div.filters", system, kind, finding, split)],
    // An outside system may have no reports for validation.
    keep: (study) => written(study) && ["", study.split].includes(split.value) && (cases[kind.value].keep ?? concerns)(study),
    text: (study) => [study.study_id, study.reference.text, ...study.findings].join(" "),
    onpick: (study) => fill(detail, studyDetail(study, weights, system.value, gaps)),
  });
  table.pick(studies.find((study) => study.findings.length > 1) ?? studies[0]);

  function pick(id) {
    const study = studies.find((one) => one.sample_id === id) ?? studies.find((one) => one.study_id === id);
    if (study) table.pick(study);
    else fill(detail, absent(id, "`cxrscribe inspect study` finds any study."));
  }
  return { content: el("div.master", card("Studies", null, sampled(sampling), table.node), detail), pick };
};
