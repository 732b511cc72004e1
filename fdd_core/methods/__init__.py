"""One file per method: the mathematics and nothing else."""

from fdd_core.methods.auto import Auto
from fdd_core.methods.base import Method
from fdd_core.methods.gbrbm import Gbrbm
from fdd_core.methods.gpnmf import Gpnmf
from fdd_core.methods.hcns import CniPls, Dlngm, Hcns
from fdd_core.methods.mcnn import Mcnn
from fdd_core.methods.mi_mpca import MiMpca
from fdd_core.methods.mpca import Mpca
from fdd_core.methods.nmi_wmpca import NmiWmpca
from fdd_core.methods.pca import Pca

_REGISTERED: list[type[Method]] = [
    Auto,
    Pca,
    Mpca,
    MiMpca,
    NmiWmpca,
    Gbrbm,
    Gpnmf,
    Mcnn,
    Hcns,
    Dlngm,
    CniPls,
]
METHODS = {method.name: method for method in _REGISTERED}
