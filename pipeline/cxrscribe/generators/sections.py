"""A generator's parameters, without importing torch where it is a built-in one."""

import importlib

from cxrscribe.config.generator import GeneratorParams
from cxrscribe.runtime.targets import BUILT_IN


def section_of(target: str) -> type[GeneratorParams]:
    if target in BUILT_IN["generator"]:
        return getattr(
            importlib.import_module(f"cxrscribe.generators.{target}.params"), f"{target.title()}Params"
        )
    from cxrscribe.generators.common.store import generator_class

    return generator_class(target).section
