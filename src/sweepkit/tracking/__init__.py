"""Mirrors of the ledger in MLflow and TensorBoard."""
