"""One text preparation and one picture preparation, shared by training and serving."""
