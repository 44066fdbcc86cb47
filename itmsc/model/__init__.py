"""The trainable model: encoders, the ITMSC network and the small parts around it."""
