"""The one text preparation, shared by training and serving."""
