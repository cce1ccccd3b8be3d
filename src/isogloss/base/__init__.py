"""What every other package needs: errors, files, the cache, threads and the model runtime."""
