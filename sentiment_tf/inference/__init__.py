"""Raw texts and trees to predictions."""
