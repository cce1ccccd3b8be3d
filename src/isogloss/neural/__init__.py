"""What needs PyTorch: networks, the one training loop, export. `dense` alone does without."""
