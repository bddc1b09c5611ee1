"""Looking inside a model, and the small worked examples. Nothing here changes a model."""
