"""The analyzer and its steps: features, captions, writing, suggestions and explanations."""
