"""Tables with a known graph, of labels and measurements."""

import numpy as np
import pandas as pd


def mixed_table(n_variables, n_rows, seed, degree=3):
    """Every other variable is a label of 2 to 4 states. Effects are straight."""
    random = np.random.default_rng(seed)
    names = [f"v{number}" for number in random.permutation(n_variables)]
    is_label = random.permutation(n_variables) % 2 == 0
    columns, inputs, edges = {}, {}, []
    for name, has_states in zip(names, is_label, strict=True):
        width = random.integers(2, 5) if has_states else 1
        signal = np.zeros((n_rows, width))
        for parent, x in inputs.items():
            if random.random() < degree / (n_variables - 1):
                term = x @ random.normal(size=(x.shape[1], width))
                term = term - term.mean(axis=1, keepdims=True) if has_states else term
                term = term - term.mean(axis=0)
                signal += random.uniform(0.3, 0.9) * term / term.std()
                edges.append((parent, name))
        if has_states:
            states = (signal + random.gumbel(size=signal.shape)).argmax(axis=1)
            inputs[name] = np.eye(width)[states]
            columns[name] = np.array(list("abcd"))[states]
        else:
            inputs[name] = signal + random.normal(size=signal.shape)
            columns[name] = inputs[name][:, 0]
    return pd.DataFrame(columns), edges


def wrong_pairs(found, truth):
    """The pairs that are joined in one list of edges, and not in the other."""
    return len(set(map(frozenset, found)) ^ set(map(frozenset, truth)))
