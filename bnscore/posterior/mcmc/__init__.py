"""The posterior over graphs by Markov chain Monte Carlo. Start reading at `sampler`.

That starts and stops it, `chains` tunes it, `tempering` runs one chain, and `block_move` makes one
move. It starts from the order search's parent sets, and its `WideTable` adds the slightly worse
sets near those that it draws.
"""
