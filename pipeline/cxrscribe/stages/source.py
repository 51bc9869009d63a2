"""Check the parameters, and notice changes in the user's own files, which are never DVC dependencies."""

from cxrscribe.io.artifacts import write_json
from cxrscribe.workspace import paths
from cxrscribe.workspace.params import read_params
from cxrscribe.workspace.sources import describe_source, watched_files

_SKIPPED_UNLESS_NEEDED = ("features", "text_features", "teachers")


def run() -> None:
    params = read_params(paths.PARAMS)
    write_json(paths.SOURCE, describe_source(params))
    for stage, files in watched_files(params).items():
        watch: dict[str, object] = {"files": files}
        if stage in _SKIPPED_UNLESS_NEEDED:
            watch["needed"] = params.needs(stage)
        if stage == "text_features":
            watch["frozen"] = not params.kclva.train.fine_tune
        write_json(paths.WATCH / f"{stage}.json", watch)
    needs = {name: getattr(params, name).needs() for name in params.generators}
    write_json(paths.WATCH / "generators.json", needs)
