"""From a clip to the features of each of its windows; their cache, and augmentation."""
