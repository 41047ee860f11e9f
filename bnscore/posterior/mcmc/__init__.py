"""The posterior over graphs by Markov chain Monte Carlo. Start reading at `sampler`."""
