"""One file per method: the mathematics and nothing else."""

from fdd_core.methods.base import Method
from fdd_core.methods.mpca import Mpca
from fdd_core.methods.pca import Pca

_REGISTERED: list[type[Method]] = [
    Pca,
    Mpca,
]
METHODS = {method.name: method for method in _REGISTERED}
METHODS["auto"] = Pca
