"""A network with one hidden layer of tanh units, trained by Levenberg-Marquardt on squared error with weight decay."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from cardiorules.runtime.arrays import Flags, Floats, with_constant

_HIDDEN = 3
_DECAY = 0.3


@dataclass(frozen=True)
class Network:
    """Two layers of weights. The last input of each is a constant."""

    inner: Floats
    """By hidden unit and input."""
    outer: Floats
    """By output and hidden unit."""

    @classmethod
    def trained(cls, inputs: Floats, wanted: Flags, random: np.random.Generator) -> "Network":
        """Fit the `wanted` outputs to the `inputs`, a row a patient, from weights that `random` draws."""
        # Slow to import, and needed only here.
        from scipy.optimize import least_squares

        inner_size = _HIDDEN * inputs.shape[1]
        size = inner_size + wanted.shape[1] * (_HIDDEN + 1)

        def unpack(weights: Floats) -> "Network":
            return cls(weights[:inner_size].reshape(_HIDDEN, -1), weights[inner_size:].reshape(-1, _HIDDEN + 1))

        def errors(weights: Floats) -> Floats:
            misses = unpack(weights).outputs(inputs) - wanted
            return np.concatenate([misses.ravel(), _DECAY * weights])

        def slopes(weights: Floats) -> Floats:
            return np.vstack([unpack(weights)._slopes(inputs), _DECAY * np.eye(size)])

        start = random.normal(0, 0.3, size)
        return unpack(least_squares(errors, start, slopes, method="lm", ftol=1e-4, max_nfev=40).x)

    def outputs(self, inputs: Floats) -> Floats:
        """Between 0 and 1, by row of `inputs` and output."""
        return np.asarray(expit(self._hidden(inputs) @ self.outer.T))

    def _hidden(self, inputs: Floats) -> Floats:
        return with_constant(np.tanh(inputs @ self.inner.T))

    def _slopes(self, inputs: Floats) -> Floats:
        """How each output of each row changes with each weight, the inner ones first."""
        hidden = self._hidden(inputs)
        outputs = self.outputs(inputs)
        output_gain = outputs * (1 - outputs)
        hidden_gain = 1 - hidden[:, :-1] ** 2
        # r is a row, o and p are outputs, h is a hidden unit, and i is an input.
        by_inner = np.einsum("ro,oh,rh,ri->rohi", output_gain, self.outer[:, :-1], hidden_gain, inputs, optimize=True)
        by_outer = np.einsum("ro,op,rh->roph", output_gain, np.eye(len(self.outer)), hidden)
        return np.hstack([by_inner.reshape(outputs.size, -1), by_outer.reshape(outputs.size, -1)])
