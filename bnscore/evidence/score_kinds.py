"""The kinds of score that are the evidence itself, and so can be set beside each other."""

EXACT_EVIDENCE = "exact evidence"
BEST_EVIDENCE = "the evidence, exact or by Laplace"
