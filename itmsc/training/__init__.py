"""The trainer: one stage for each part of the model, run in order by `pipeline.train`."""
