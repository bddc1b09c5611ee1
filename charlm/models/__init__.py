"""The mathematics, in plain torch. Nothing here is for speed, and nothing here imports the rest of charlm.

`forward(ids)` maps (B, T) to logits (B, P, V) for the last P positions: 1 for a window model, else T.
"""
