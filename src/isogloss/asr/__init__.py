"""Speech to text: recognisers, their fusion, correction and fine-tuning."""
