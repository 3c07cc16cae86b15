"""The loop that joins search, pool and ledger."""
