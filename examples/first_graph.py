"""Learn a graph from the coronary data, and set it against a guess of our own."""

import bnscore as bn

data = bn.load_dataset("coronary")
found = bn.learn_graph(data)
print(found, end="\n\n")

guess = "Smoking -> Pressure; Family -> Pressure; P. Work -> M. Work -> Proteins"
print(bn.compare_scores(data, {"learned": found.graph, "guess": guess}))
