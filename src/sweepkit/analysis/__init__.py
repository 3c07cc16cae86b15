"""Rankings, verdicts and the report, read from the ledger."""
