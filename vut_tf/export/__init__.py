"""A trained model as a SavedModel for TF Serving."""
