"""The JAX engine, which trains a stack of trials as one computation. Nothing outside this package imports JAX."""
