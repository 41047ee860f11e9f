"""Tables with a known graph, of labels and measurements, or over time."""

import numpy as np
import pandas as pd


def mixed_table(n_variables, n_rows, seed, degree=3, n_labels=None, is_curved=False):
    """By default, half of the variables are labels, of 2 to 4 states, and effects are straight."""
    random = np.random.default_rng(seed)
    names = [f"v{number}" for number in random.permutation(n_variables)]
    ranks = random.permutation(n_variables)
    is_label = ranks % 2 == 0 if n_labels is None else ranks < n_labels
    columns, inputs, edges = {}, {}, []
    for name, has_states in zip(names, is_label, strict=True):
        width = random.integers(2, 5) if has_states else 1
        signal = np.zeros((n_rows, width))
        for parent, x in inputs.items():
            if random.random() < degree / (n_variables - 1):
                bent = _waves(x, random) if is_curved and x.shape[1] == 1 else x
                term = bent @ random.normal(size=(bent.shape[1], width))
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


def _waves(x, random, count=20):
    """A random sum of these is a smooth curve, which turns about once in a standard deviation."""
    angles = x / x.std() * random.normal(size=count)
    return np.sin(angles + random.uniform(0, 2 * np.pi, count))


def linear_series(n_variables, n_rows, seed):
    """Each variable follows itself. There are 1.5 further edges a variable, at the lags 0 to 2."""
    random = np.random.default_rng(seed)
    while True:
        slopes = np.zeros((3, n_variables, n_variables))  # [lag, parent, child]
        np.fill_diagonal(slopes[1], random.uniform(0.3, 0.9, n_variables))
        for lag in random.integers(3, size=round(1.5 * n_variables)):
            pair = random.choice(n_variables, 2, replace=False)
            size = random.uniform(0.2, 0.5) * random.choice([-1, 1])
            slopes[lag, *(pair if lag else np.sort(pair))] = size
        spread = np.linalg.inv(np.eye(n_variables) - slopes[0])
        onward = np.hstack([np.vstack(slopes[1:]) @ spread, np.eye(2 * n_variables, n_variables)])
        if np.abs(np.linalg.eigvals(onward)).max() < 0.95:
            break
    x = random.normal(size=(n_rows + 200, n_variables))
    for t in range(2, len(x)):
        x[t] = (x[t] + x[t - 1] @ slopes[1] + x[t - 2] @ slopes[2]) @ spread
    names = [f"v{number}" for number in random.permutation(n_variables)]
    edges = [
        (names[a] + (f"[t-{lag}]" if lag else ""), names[b]) for lag, a, b in np.argwhere(slopes)
    ]
    return pd.DataFrame(x[200:], columns=names), edges


def wrong_pairs(found, truth):
    """The pairs that are joined in one list of edges, and not in the other."""
    return len(set(map(frozenset, found)) ^ set(map(frozenset, truth)))
