"""The ledger as MLflow runs."""
