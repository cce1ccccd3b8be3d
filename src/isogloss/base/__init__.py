"""What every other package needs: errors, files, threads, progress and the model runtime."""
