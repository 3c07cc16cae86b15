"""The ledger as TensorBoard event files."""
