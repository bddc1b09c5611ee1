"""All that exists for speed. It is applied to a copy of a model, for training and sampling, and never in a trace."""
