"""From a table's name to its Markdown, running whatever experiments it still lacks."""

from collections import defaultdict
from collections.abc import Sequence

from cxrscribe.config.base import read_yaml
from cxrscribe.evaluation.tables.document import markdown
from cxrscribe.workspace import paths
from cxrscribe.workspace.digests import code_digests
from cxrscribe.workspace.params import parse_params
from cxrscribe.workspace.reproduction.designs import design
from cxrscribe.workspace.reproduction.plan import plan, with_settings
from cxrscribe.workspace.reproduction.queue import read_scores, run_missing
from cxrscribe.workspace.reproduction.summary import summarise
from cxrscribe.workspace.sources import describe_labelled, describe_source, watched_files


def reproduce(table: str, seeds: int, settings: Sequence[str], split: str, jobs: int) -> str:
    values = with_settings(read_yaml(paths.PARAMS), settings)
    params = parse_params(values, str(paths.PARAMS))
    chosen = design(table, params)
    used = list(dict.fromkeys(row.generator for row in chosen.rows))
    code = code_digests(params.model_copy(update={"generators": used}))
    state = str([code, describe_source(params), describe_labelled(params), watched_files(params)])
    experiments = plan(table, chosen, values, seeds, state)
    run_missing(experiments, settings, jobs)
    runs = defaultdict(list)
    for experiment in experiments:
        for label, scored in read_scores(experiment, split).items():
            runs[label].append(scored)
    return markdown(f"{chosen.title} ({split})", summarise(chosen, runs, params.evaluate))
