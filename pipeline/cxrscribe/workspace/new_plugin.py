"""Start a plug-in from a working example, and enter it in `params.yaml`."""

import importlib
import io
import keyword
from pathlib import Path

from ruamel.yaml import YAML, SafeRepresenter

from cxrscribe.errors import CxrscribeError
from cxrscribe.io.artifacts import write_text
from cxrscribe.workspace import paths
from cxrscribe.workspace.params import check_name, parse_params, read_params
from cxrscribe.workspace.render import with_missing
from cxrscribe.workspace.scaffold import git


def new_plugin(kind: str, name: str) -> str:
    """Returns what was done."""
    params, file, target = read_params(paths.PARAMS), Path(f"plugins/{name}.py"), f"plugins.{name}:Model"
    check_name(name)
    if not file.with_name("__init__.py").exists():
        raise CxrscribeError("This workspace has no plugins/__init__.py: run `cxrscribe upgrade` first.")
    if file.exists() or file.with_suffix("").exists() or hasattr(params, name) or keyword.iskeyword(name):
        raise CxrscribeError(f"The name {name} is taken: choose another.")
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 4096
    values = yaml.load(with_missing(paths.PARAMS.read_text(encoding="utf-8-sig"), params)[0])
    if kind == "generator":
        values["generators"].append(name)
        values[name], entered = {"target": target}, f"listed it in generators, with the section {name}"
    elif kind == "encoder":
        values["features"]["encoder"], entered = target, f"put it in place of {params.features.encoder}"
    else:
        values["evaluate"]["metrics"].append(target)
        entered = "listed it in evaluate.metrics"
    example = (Path(__file__).with_name("templates") / f"{kind}.py.txt").read_text(encoding="utf-8")
    write_text(file, example.replace("NAME", name))
    importlib.invalidate_caches()
    yaml.representer.add_representer(type(None), SafeRepresenter.represent_none)  # `null`, not a blank
    yaml.dump(values, text := io.StringIO())
    try:
        params = parse_params(YAML(typ="safe").load(text.getvalue()), str(paths.PARAMS))
    except CxrscribeError:
        file.unlink()
        raise
    write_text(paths.PARAMS, with_missing(text.getvalue(), params)[0])
    git(Path(), "add", str(file))  # --queue and --temp see only files that git knows
    return f"Wrote {file}, and {entered}. Edit it, then run `dvc repro`."
