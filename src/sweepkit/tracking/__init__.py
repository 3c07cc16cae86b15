"""Mirrors of the ledger in MLflow and TensorBoard, and the servers that show them."""
