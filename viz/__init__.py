"""Figures: arrays in, plotly Figure out. Only `viz.ui` uses Streamlit."""
