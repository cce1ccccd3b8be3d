"""What a model hears: attribution, and the acoustic probe."""
