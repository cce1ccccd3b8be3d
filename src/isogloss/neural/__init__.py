"""What needs PyTorch: networks, the one training loop, export. `settings` alone does without."""
