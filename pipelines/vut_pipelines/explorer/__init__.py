"""The page behind `vut explore`."""
