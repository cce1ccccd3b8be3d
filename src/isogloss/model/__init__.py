"""An embedder with its heads: training, predicting and saving."""
