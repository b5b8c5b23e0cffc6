"""Starting sooner, in the command's own process."""

import importlib.util
import sys


def postpone_numpy_tools() -> None:
    """Load NumPy's Fortran wrapper and test helpers only if they are used.

    SciPy copies every name in NumPy, and these two would be a tenth of the time for one text.
    """
    import numpy

    for name in ("f2py", "testing"):
        spec = None if f"numpy.{name}" in sys.modules else importlib.util.find_spec(f"numpy.{name}")
        if spec is not None and spec.loader is not None:
            spec.loader = importlib.util.LazyLoader(spec.loader)
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            setattr(numpy, name, module)
