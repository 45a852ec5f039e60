"""The algorithms that a job can name."""

from cardiorules.miners.apriori.algorithm import Apriori
from cardiorules.miners.c45.algorithm import C45
from cardiorules.miners.covering.aq import Aq
from cardiorules.miners.covering.cn2 import Cn2
from cardiorules.miners.emerging.algorithm import Emerging
from cardiorules.miners.given import Given
from cardiorules.miners.subgroups import Subgroups
from cardiorules.study.algorithm import Algorithm

_ALL: list[type[Algorithm]] = [Apriori, C45, Subgroups, Emerging, Cn2, Aq, Given]
ALGORITHMS = {algorithm.name: algorithm for algorithm in _ALL}
