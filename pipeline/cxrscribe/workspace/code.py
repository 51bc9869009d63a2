"""The code that a stage really uses: its modules' imports, followed through the source without running it."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata, util
from pathlib import Path

# Libraries for messages, downloads and parameters, whose version cannot change a result.
_INERT = {
    "dvclive",
    "huggingface_hub",
    "joblib",
    "platformdirs",
    "pydantic",
    "rich",
    "ruamel",
    "threadpoolctl",
}
_DISTRIBUTIONS = {"PIL": "pillow", "sklearn": "scikit-learn", "quickumls": "medspacy-quickumls"}
_READS_DATA = re.compile(rb"__file__|\bresources\b|[\"']plugins/")
_all_distributions = cache(metadata.packages_distributions)


@dataclass
class Code:
    files: dict[str, Path] = field(default_factory=dict)
    """Modules and data files, by their path from the top-level package on."""
    libraries: dict[str, str] = field(default_factory=dict)

    def digest(self) -> str:
        contents = [(name, hashlib.sha256(path.read_bytes()).digest()) for name, path in self.files.items()]
        return hashlib.sha256(repr(sorted([*contents, *self.libraries.items()])).encode()).hexdigest()


def code_of(targets: Iterable[str]) -> Code:
    """Of modules, or `module:Class`. Another installed package counts by its version alone."""
    waiting = [target.partition(":")[0] for target in targets]
    code, seen, own = Code(), set(), {"cxrscribe", *(module.split(".")[0] for module in waiting)}
    while waiting:
        module = waiting.pop()
        top = module.split(".")[0]
        if module in seen or top in sys.stdlib_module_names or not (root := _root(top)):
            continue
        seen.add(module)
        if top not in own and _holds_libraries(root):
            code.libraries |= {} if top in _INERT else _versions(top)
            continue
        if top != "cxrscribe" and "." in module:  # our own packages' __init__ files do nothing
            waiting.append(module.rpartition(".")[0])
        stem = root.joinpath(*module.split("."))
        for file in filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))):
            source = file.read_bytes()
            data = _data_in(file.parent) if file.parent != root and _READS_DATA.search(source) else []
            code.files |= {path.relative_to(root).as_posix(): path for path in (file, *data)}
            waiting += _imports(source, ".".join(file.parent.relative_to(root).parts), str(file))
    return code


def _root(top: str) -> Path | None:
    """The folder that holds this top-level package or module."""
    spec = sys.modules[top].__spec__ if top in sys.modules else util.find_spec(top)
    place = spec and next(iter(spec.submodule_search_locations or ()), spec.origin)
    return Path(place).parent if place else None


@cache
def _holds_libraries(root: Path) -> bool:
    return any(root.glob("*.dist-info"))


@cache
def _versions(top: str) -> dict[str, str]:
    """Without a build's suffix such as +cpu, so that a laptop and a GPU node share their cache."""
    name = _DISTRIBUTIONS.get(top, top)
    names = [name] if any(metadata.distributions(name=name)) else _all_distributions().get(top, [])
    return {name: metadata.version(name).partition("+")[0] for name in names}


def _data_in(folder: Path) -> Iterator[Path]:
    """Its files that are not Python, and those of its folders that hold no Python."""
    for path in folder.glob("[!.]*"):
        if path.is_file() and path.suffix != ".py":
            yield path
        elif path.is_dir() and not any(path.glob("*.py*")):
            yield from _data_in(path)


@cache
def _imports(source: bytes, package: str, file: str) -> list[str]:
    """Those inside functions too. A name that turns out to be no module does no harm."""
    found, statements = [], list(ast.parse(source, file).body)
    for node in statements:
        if isinstance(node, ast.Import):
            found += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = util.resolve_name("." * node.level + (node.module or ""), package)
            found += [module, *(f"{module}.{alias.name}" for alias in node.names)]
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            statements += getattr(node, block, [])
    return found
