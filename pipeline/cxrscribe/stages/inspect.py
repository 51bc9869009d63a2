"""Write the HTML report: one file that needs no server and no network."""

from cxrscribe.inspector import document
from cxrscribe.inspector.pages import corpus, galleries, results, similarity, studies, terms
from cxrscribe.inspector.payload import MEGABYTE
from cxrscribe.inspector.study import Studies
from cxrscribe.io.artifacts import read_table, write_text
from cxrscribe.runtime.progress import note, track
from cxrscribe.workspace import inspection, paths
from cxrscribe.workspace.extractor import load_extractor


def run() -> None:
    scores, outputs = inspection.load_results(), inspection.load_outputs()
    data, sentences = inspection.load_corpus(), inspection.load_galleries()
    extractor = load_extractor()
    makers = {
        "results": lambda: results.page(scores),
        "corpus": lambda: corpus.page(data, sentences, scores),
        "terms": lambda: terms.page(data, read_table(paths.TERMS / "unlinked.parquet"), extractor.unlinked),
        "similarity": lambda: similarity.page(
            inspection.load_neighbourhood(), data.pixels, inspection.load_looks()
        ),
        "galleries": lambda: galleries.page(sentences, inspection.load_occurrences(), outputs.evidence),
        "studies": lambda: studies.page(data, outputs, Studies(data, outputs, extractor.extract), scores),
    }
    pages = {name: make() for name, make in track(makers.items(), "Pages of the report", len(makers))}
    write_text(inspection.REPORT, document.render(data.description, pages))
    note(f"Wrote {inspection.REPORT} ({inspection.REPORT.stat().st_size / MEGABYTE:.1f} MB).")
    if not data.description["synthetic"]:
        note("It holds patient data: radiographs, reports and ids. Share it only as you may share the data.")
