"""GRU and LSTM recurrences over lanes, with the equations and weight layouts of Keras's own layers.

Their gradients are written out. Automatic ones would add to the recurrent kernel's gradient at every step, which
takes most of a step's time; here that is one product at the end.

Each takes `inputs` (steps, lanes, gates * units), already projected, and `carried` (steps, lanes, 1).
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from noterep.nn.backend import ops

Tensor: TypeAlias = Any


@ops.custom_gradient
def gru(inputs: Tensor, carried: Tensor, kernel: Tensor, bias: Tensor) -> tuple[Tensor, Callable]:
    """Runs a GRU along the lanes, and gives its state at every step, with the function for its gradient.

    `bias` is the recurrent one of the candidate, which the reset gate multiplies.
    """
    units = kernel.shape[0]

    def gates(given: Tensor, recurrent: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        update, reset = ops.split(ops.sigmoid(given[..., : 2 * units] + recurrent[..., : 2 * units]), 2, -1)
        recalled = recurrent[..., 2 * units :] + bias
        return update, reset, recalled, ops.tanh(given[..., 2 * units :] + reset * recalled)

    def forward(last: tuple, step: tuple) -> tuple:
        before = last[0] * step[1]
        update, reset, recalled, candidate = gates(step[0], before @ kernel)
        return (candidate + update * (before - candidate), update, reset, recalled, candidate)

    zeros = ops.zeros_like(inputs[0, :, :units])
    states, update, reset, recalled, candidate = _scan(forward, (zeros,) * 5, (inputs, carried))

    def gradient(upstream: Tensor) -> tuple[Tensor, ...]:
        before = _previous(states, carried)
        to_candidate = (1 - update) * (1 - candidate * candidate)
        to_recalled = to_candidate * reset
        to_gates = [(before - candidate) * update * (1 - update), to_recalled * recalled * (1 - reset)]
        to_recurrent, transposed = ops.concatenate([*to_gates, to_recalled], -1), ops.transpose(kernel)

        def backward(later: tuple, step: tuple) -> tuple:
            own, slopes, kept, is_carried = step
            state = later[0] + own
            recurrent = ops.tile(state, (1, 3)) * slopes
            return ((state * kept + recurrent @ transposed) * is_carried, state, recurrent)

        steps = (upstream, to_recurrent, update, carried)
        _, state, recurrent = _scan(backward, (zeros, zeros, to_recurrent[0]), steps, reverse=True)
        return (
            ops.concatenate([recurrent[..., : 2 * units], state * to_candidate], -1),
            ops.zeros_like(carried),
            _summed_outer(before, recurrent),
            ops.sum(recurrent[..., 2 * units :], (0, 1)),
        )

    return states, gradient


@ops.custom_gradient
def lstm(inputs: Tensor, carried: Tensor, kernel: Tensor) -> tuple[Tensor, Callable]:
    def forward(last: tuple, step: tuple) -> tuple:
        enter, forget, candidate, leave = ops.split(step[0] + (last[0] * step[1]) @ kernel, 4, -1)
        enter, forget, leave, candidate = *map(ops.sigmoid, (enter, forget, leave)), ops.tanh(candidate)
        memory = forget * last[1] * step[1] + enter * candidate
        return (leave * ops.tanh(memory), memory, enter, forget, candidate, leave)

    zeros = ops.zeros_like(inputs[0, :, : kernel.shape[0]])
    states, memory, enter, forget, candidate, leave = _scan(forward, (zeros,) * 6, (inputs, carried))

    def gradient(upstream: Tensor) -> tuple[Tensor, ...]:
        shown, transposed = ops.tanh(memory), ops.transpose(kernel)
        to_gates = [
            candidate * enter * (1 - enter),
            _previous(memory, carried) * forget * (1 - forget),
            enter * (1 - candidate * candidate),
            shown * leave * (1 - leave),
        ]

        def backward(later: tuple, step: tuple) -> tuple:
            own, slopes, to_memory, kept, is_carried = step
            state = later[0] + own
            cell = later[1] + state * to_memory
            gates = ops.concatenate([cell, cell, cell, state], -1) * slopes
            return ((gates @ transposed) * is_carried, cell * kept * is_carried, gates)

        steps = (
            upstream,
            ops.concatenate(to_gates, -1),
            leave * (1 - shown * shown),
            forget,
            carried,
        )
        gates = _scan(backward, (zeros, zeros, inputs[0]), steps, reverse=True)[2]
        return gates, ops.zeros_like(carried), _summed_outer(_previous(states, carried), gates)

    return states, gradient


def _scan(
    advance: Callable[[tuple, tuple], tuple], first: tuple, steps: tuple, reverse: bool = False
) -> tuple:
    """Runs `advance` over the steps, and gives its result at every one.

    Keras's scan takes only one sequence of unknown length.
    """

    def one(last: tuple, number: Tensor) -> tuple[tuple, tuple]:
        result = advance(last, tuple(each[number] for each in steps))
        return result, result

    return ops.scan(one, first, ops.arange(ops.shape(steps[0])[0], dtype="int32"), reverse=reverse)[1]


def _previous(states: Tensor, carried: Tensor) -> Tensor:
    """Gives the state before each step, which is zero where a history begins.

    Every lane begins with a history, so what rolls round to the first step is cleared.
    """
    return ops.concatenate([states[-1:], states[:-1]]) * carried


def _summed_outer(left: Tensor, right: Tensor) -> Tensor:
    return ops.transpose(_rows(left)) @ _rows(right)


def _rows(steps: Tensor) -> Tensor:
    return ops.reshape(steps, (-1, ops.shape(steps)[-1]))
